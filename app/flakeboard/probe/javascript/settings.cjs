// What `flakeboard run` asks of the probe. preload.cjs fills it in from what runner/javascript.py wrote.
'use strict';

/**
 * @typedef {object} Settings
 * @property {string} folder of the run
 * @property {string} preload the path of the preloaded file
 * @property {{exports: any}} preloadModule
 * @property {string} cwd what the files in tests' names are relative to
 * @property {string[]} unwatched folders, each with a final separator
 * @property {string | null} pytest PYTEST_CURRENT_TEST as the run found it
 * @property {boolean} observe
 * @property {boolean} gate
 * @property {string | null} seed
 * @property {string[] | null} only the tests to run, in order, as `FILE::describe > title`
 * @property {boolean} list report every test as skipped, and run none
 */

module.exports = /** @type {Settings} */ ({});
