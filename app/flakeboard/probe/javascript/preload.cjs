// Node loads a copy of this file through NODE_OPTIONS, and Playwright loads it again as a reporter.
//
// Any Node may start with it, however old, also after the run has ended. The rest of the probe gets file names
// like those of Node's own code, which keeps it out of coverage, debugger steps and the runners' code excerpts.
'use strict';

/** @param {string} folder of the run */
function start(folder) {
  const fs = require('fs');
  const path = require('path');
  const vm = require('vm');
  const settings = JSON.parse(fs.readFileSync(path.join(folder, 'javascript.json'), 'utf8'));
  const readFile = fs.readFileSync;
  /** @type {Record<string, {exports: unknown}>} */
  const loaded = {};

  /** @param {string} name */
  function load(name) {
    if (!name.startsWith('./')) return require(name);
    if (!loaded[name]) {
      loaded[name] = { exports: {} };
      const source = readFile(path.join(settings.source, name), 'utf8');
      const filename = `node:internal/flakeboard/${name.slice(2)}`;
      vm.compileFunction(source, ['require', 'module'], { filename })(load, loaded[name]);
    }
    return loaded[name].exports;
  }

  Object.assign(load('./settings.cjs'), settings, { folder, preload: __filename, preloadModule: module });
  load('./start.cjs');
}

/** @param {string} url Code that `vm` has compiled cannot import. */
module.exports.importModule = (url) => import(url);

try {
  if (process.env.FLAKEBOARD_PROBE && parseInt(process.versions.node, 10) >= 18) {
    start(process.env.FLAKEBOARD_PROBE);
  }
} catch (_error) {
  // The run has ended, or this process may not read its folder.
}
