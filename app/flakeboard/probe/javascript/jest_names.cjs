// The names that jest-junit gives tests, so that its reports and the probe's make one history.
'use strict';

const { readFileSync, realpathSync } = require('fs');
const { basename, dirname, join, relative } = require('path');

const NAMING_VARIABLES = {
  JEST_JUNIT_CLASSNAME: 'classNameTemplate',
  JEST_JUNIT_SUITE_NAME: 'suiteNameTemplate',
  JEST_JUNIT_TITLE: 'titleTemplate',
  JEST_JUNIT_ANCESTOR_SEPARATOR: 'ancestorSeparator',
  JEST_JUNIT_ADD_FILE_ATTRIBUTE: 'addFileAttribute',
  JEST_JUNIT_FILE_PATH_PREFIX: 'filePathPrefix',
  JEST_USE_PATH_FOR_SUITE_NAME: 'usePathForSuiteName',
};
const START = realpathSync(process.cwd()); // a test may change it

/** Where jest-junit looks for its options, in its order. */
function optionsOf(/** @type {any} */ globalConfig) {
  /** @type {[string, object][]} */
  const reporters = globalConfig.reporters ?? [];
  const variables = Object.entries(NAMING_VARIABLES).filter(([name]) => process.env[name]);
  return {
    ...reporters.find(([name]) => name.includes('jest-junit'))?.[1],
    ...nearestPackage(START)['jest-junit'],
    ...Object.fromEntries(variables.map(([name, option]) => [option, process.env[name]])),
  };
}

/** @returns {any} */
function nearestPackage(/** @type {string} */ folder) {
  try {
    return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8').trim());
  } catch {
    return dirname(folder) === folder ? {} : nearestPackage(dirname(folder));
  }
}

const pathOf = (/** @type {any} */ options, /** @type {string} */ file) =>
  join(options.filePathPrefix ?? '', relative(START, file));

/**
 * @param {string | ((values: object) => string)} template
 * @param {Record<string, any>} values
 */
function filled(template, values) {
  if (typeof template === 'function') return template(values);
  return Object.keys(values).reduce((text, name) => text.replace(`{${name}}`, values[name]), template);
}

/**
 * @param {any} options
 * @param {string} file
 * @param {string | undefined} displayName of the project
 * @param {string[]} [first] the titles of the file's first test, whose outermost suite names them all
 */
function namesIn(options, file, displayName, first = []) {
  const filepath = pathOf(options, file);
  const place = { filepath, filename: basename(filepath) };
  const suitename = first.length > 1 ? first[0] : undefined;
  const template = options.suiteNameTemplate ?? '{title}';
  const isByPath = options.usePathForSuiteName === 'true' && template === '{title}';
  const suite = isByPath ? filepath : filled(template, { ...place, title: suitename, displayName });
  return (/** @type {string[]} */ titles) => {
    const classname = titles.slice(0, -1).join(options.ancestorSeparator ?? ' ');
    const values = { ...place, suitename, classname, title: titles.at(-1), displayName };
    return {
      suites: [suite],
      classname: filled(options.classNameTemplate ?? '{classname} {title}', values),
      name: filled(options.titleTemplate ?? '{classname} {title}', values),
      file: options.addFileAttribute === 'true' ? filepath : undefined,
    };
  };
}

/**
 * @param {any} options
 * @param {string} file
 */
function ofFailedFile(options, file) {
  const name = pathOf(options, file);
  const attribute = options.addFileAttribute === 'true' ? name : undefined;
  return { suites: [name], classname: 'Test suite failed to run', name, file: attribute };
}

module.exports = { namesIn, ofFailedFile, optionsOf };
