#!/usr/bin/env node
/**
 * Pictures are resized on libuv's threads. Their number is fixed when they are first used, which loading an ES module
 * already does, so this one file is CommonJS.
 */
process.env.UV_THREADPOOL_SIZE ??= String(Math.min(require("node:os").availableParallelism() + 4, 1024));
import("./main.js");
