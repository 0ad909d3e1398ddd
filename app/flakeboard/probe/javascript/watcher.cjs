// Turns a process's calls into notes of what it did to files, servers and programs.
//
// The notes are those of probe/observer/watcher.py, and the same code condenses both. A note is taken before
// the call, so it is checked against the file system: a write that is about to fail is no write.
'use strict';

const childProcess = require('child_process');
const fs = require('fs');
const { syncBuiltinESMExports } = require('module');
const net = require('net');
const { basename, dirname, isAbsolute, resolve, sep } = require('path');
const { fileURLToPath } = require('url');
const { beforeCall } = require('./journal.cjs');
const settings = require('./settings.cjs');

const { existsSync, statSync } = fs;
const { O_CREAT, O_EXCL, O_RDWR, O_WRONLY } = fs.constants;
const { cwd, execPath } = process;
const RealError = Error;

const INSTALLED = `${sep}node_modules${sep}`;
const CODE = /\.([cm]?[jt]sx?|map|node|wasm|vue|svelte)$/;
const STARTS_NODE = /^(node|nodejs|npm|npx|pnpm|yarn|tsx|ts-node)(\.exe|\.cmd)?$|\.[cm]?js$/;
// What these do while a test runs is loading code, keeping snapshots, or tracing.
const TOOLS = new RegExp(
  [
    '^node:internal/(modules|source_map|test_runner/(snapshot|coverage|mock))',
    'node_modules/(@jest|@vitest|@playwright|@babel|@swc|@swc-node|@cspotcode|@istanbuljs)/',
    'node_modules/(jest-(runtime|resolve|snapshot|haste-map|message-util|circus|util)|babel-jest|ts-jest)/',
    'node_modules/(vitest|vite|vite-node|playwright|playwright-core|tsx|ts-node|jiti|esbuild|pirates)/',
    'node_modules/(source-map-support|browserslist|nyc|c8|npm|pnpm|yarn|corepack)/',
  ].join('|'),
);
const INSIDE_FS = /^node:(fs|internal\/fs\/)/;
const FRAMES = 30;

/** @type {() => unknown} */
let isWatching = () => false;
/** @type {((text: string) => void) | undefined} */
let sink;

/**
 * @param {string} kind
 * @param {string} value
 */
const note = (kind, value) => sink?.(`${kind} ${value}`);

/** Whether the call comes from a runner or a loader, or is part of a call that has been noted. */
function isToolsCall() {
  const { prepareStackTrace, stackTraceLimit } = RealError;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const holder = {};
  let sites;
  try {
    RealError.prepareStackTrace = (_error, frames) => frames;
    RealError.stackTraceLimit = FRAMES;
    RealError.captureStackTrace(holder);
    sites = holder.stack ?? [];
  } finally {
    RealError.prepareStackTrace = prepareStackTrace;
    RealError.stackTraceLimit = stackTraceLimit;
  }
  if (!Array.isArray(sites)) return true; // a stack is being formatted, with its source maps
  const files = sites
    .map((site) => (site.getFileName() ?? '').replaceAll('\\', '/'))
    .filter((file) => file && !file.startsWith('node:internal/flakeboard/'));
  const isProjects = (/** @type {string} */ file) =>
    !file.startsWith('node:') && !file.includes('/node_modules/');
  const decisive = files.find((file) => TOOLS.test(file) || isProjects(file));
  return INSIDE_FS.test(files[0] ?? '') || TOOLS.test(decisive ?? '');
}

/**
 * The absolute path, unless it is of no interest.
 * @param {any} given
 * @param {boolean} [isRead]
 */
function watched(given, isRead) {
  if (typeof given !== 'string') {
    if (given?.protocol === 'file:') given = fileURLToPath(given.href);
    else if (Buffer.isBuffer(given)) given = given.toString();
    else return;
  }
  if (!given || given.includes(INSTALLED) || given.includes('\0') || (isRead && CODE.test(given))) return;
  const path = isAbsolute(given) ? resolve(given) : resolve(cwd(), given);
  if (settings.unwatched.some((folder) => (path + sep).startsWith(folder))) return;
  // mock-fs replaces the file system below these functions, and ours is not in it.
  return isToolsCall() || !existsSync(settings.preload) ? undefined : path;
}

/**
 * With "/" after a folder. Undefined if nothing is there.
 * @param {string} path
 */
function existing(path) {
  try {
    const status = statSync(path, { throwIfNoEntry: false });
    return status && path + (status.isDirectory() ? '/' : '');
  } catch {
    return undefined;
  }
}

/**
 * @param {string} kind if it is there
 * @returns {(given: unknown) => void}
 */
const visit = (kind) => (given) => {
  const path = watched(given, kind !== 'wrote' && kind !== 'moved');
  const found = path && existing(path);
  if (path) note(found ? kind : 'missing', found || path);
};
const [read, look, change, moveAway] = ['read', 'found', 'wrote', 'moved'].map(visit);

/**
 * @param {unknown} given
 * @param {any} flags or the options that hold them
 * @param {string} usual
 */
function openFile(given, flags, usual) {
  const held = typeof flags === 'object' ? (flags?.flag ?? flags?.flags) : flags;
  const how =
    typeof held === 'number' || /^[rwax+s]+$/.test(typeof held === 'string' ? held : '') ? held : usual;
  const has = (/** @type {RegExp} */ letters, /** @type {number} */ bits) =>
    typeof how === 'number' ? Boolean(how & bits) : letters.test(how);
  if (!has(/[wa+]/, O_WRONLY | O_RDWR | O_CREAT)) return read(given);
  const path = watched(given);
  if (!path) return;
  const found = existing(path);
  if (found) note(has(/x/, O_EXCL) || found.endsWith('/') ? 'found' : 'wrote', found);
  else note(has(/[wa]/, O_CREAT) && existsSync(dirname(path)) ? 'created' : 'missing', path);
}

/**
 * @param {unknown} given
 * @param {any} [options]
 */
function makeFolder(given, options) {
  const missing = [];
  let path = watched(given);
  for (; path && !existsSync(path) && path !== dirname(path); path = dirname(path)) missing.unshift(path);
  if (missing.length === 1 || options?.recursive) for (const each of missing) note('created', `${each}/`);
}

/**
 * @param {unknown} source
 * @param {unknown} target
 */
function copy(source, target) {
  read(source);
  if (existsSync(/** @type {string} */ (source))) openFile(target, 'w', 'w');
}

/** @type {Record<string, (...given: any[]) => void>} */
const FILE_CALLS = {
  open: (path, flags) => openFile(path, flags, 'r'),
  readFile: read,
  readdir: read,
  opendir: read,
  createReadStream: read,
  writeFile: (path, _data, options) => openFile(path, options, 'w'),
  appendFile: (path, _data, options) => openFile(path, options, 'a'),
  createWriteStream: (path, options) => openFile(path, options, 'w'),
  exists: look,
  access: look,
  stat: look,
  lstat: look,
  mkdir: makeFolder,
  mkdtemp(prefix) {
    const path = watched(`${prefix}*`);
    if (path) note('random', path.slice(0, -1));
  },
  rm: change,
  rmdir: change,
  unlink: change,
  truncate: change,
  chmod: change,
  utimes: change,
  rename(source, target) {
    moveAway(source);
    if (existsSync(source)) openFile(target, 'w', 'w');
  },
  copyFile: copy,
  cp: copy,
  link: (_source, target) => openFile(target, 'wx', 'wx'),
  symlink: (_source, target) => openFile(target, 'wx', 'wx'),
};

/** @param {any[]} given as `Socket.prototype.connect` takes them */
function connection(given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const options =
    typeof first === 'object' ? first : { [Number(first) >= 0 ? 'port' : 'path']: first, host: second };
  const host = (typeof options.host === 'string' && options.host) || 'localhost';
  if (options.path) return `connected 0 ${resolve(cwd(), options.path)}`;
  return Number(options.port) > 0 ? `connected ${Number(options.port)} ${host} ${host}` : undefined;
}

/**
 * @param {string} program
 * @param {boolean} hasProbe whether its environment does
 */
function spawn(program, hasProbe) {
  const isNode = program === execPath || STARTS_NODE.test(basename(program));
  if (!(isNode && hasProbe) && !isToolsCall()) note('blind', program);
}

/** @param {string} command */
const firstWord = (command) =>
  /^\s*(?:\w+=\S*\s+)*(?:["']([^"']+)|(\S+))/.exec(command)?.slice(1).join('') ?? 'sh';

/** @param {any} variables */
const holdsProbe = (variables) =>
  Boolean(variables.FLAKEBOARD_PROBE_PARENT && variables.NODE_OPTIONS?.includes(basename(settings.preload)));

/**
 * @param {any} owner
 * @param {string} method
 * @param {(given: any[]) => void} notify
 */
function wrap(owner, method, notify) {
  beforeCall(owner, method, (given) => isWatching() && notify(given));
}

/**
 * For the life of the process.
 * @param {() => unknown} when false while nobody would own a note
 * @param {(text: string) => void} take
 */
function watch(when, take) {
  if (sink) return;
  [isWatching, sink] = [when, take];
  for (const [name, notify] of Object.entries(FILE_CALLS)) {
    wrap(fs, name, (given) => notify(...given));
    wrap(fs, `${name}Sync`, (given) => notify(...given));
    wrap(fs.promises, name, (given) => notify(...given));
  }
  wrap(net.Socket.prototype, 'connect', (given) => {
    const text = connection(given);
    if (text) take(text);
  });
  wrap(childProcess.ChildProcess.prototype, 'spawn', ([{ file, args, envPairs, shell }]) => {
    const pairs = (envPairs ?? []).map((/** @type {string} */ pair) => pair.split(/=(.*)/s, 2));
    spawn(shell ? firstWord(args.at(-1)) : file, holdsProbe(Object.fromEntries(pairs)));
  });
  for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
    wrap(childProcess, name, ([command, ...rest]) => {
      const options = rest.find((each) => each && typeof each === 'object' && !Array.isArray(each));
      const program = name === 'execSync' || options?.shell ? firstWord(command) : command;
      if (typeof program === 'string') spawn(program, holdsProbe(options?.env ?? process.env));
    });
  }
  syncBuiltinESMExports();
}

module.exports = { connection, watch };
