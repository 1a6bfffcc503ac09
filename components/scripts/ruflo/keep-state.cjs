// Loaded into the server before its own code.
const fs = require("node:fs");

// The server writes its state file in place, so a kill, a full volume or a backup at the wrong
// moment would find half of it. A rename replaces the whole file at once.
const write = fs.writeFileSync;
fs.writeFileSync = (file, content, ...options) => {
  if (!String(file).endsWith("/ruvocal.rvf.json")) return write(file, content, ...options);
  write(`${file}.draft`, content, { flush: true });
  fs.renameSync(`${file}.draft`, file);
};
require("node:module").syncBuiltinESMExports();

// After SIGTERM the server saves and finishes its requests, but its timers keep it running until
// it is killed. The second lets it save what those last requests changed, which takes 500 ms.
process.on("sveltekit:shutdown", () => setTimeout(() => process.exit(0), 1000));
