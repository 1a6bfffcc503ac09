// Loaded into the server before its own code, when users come from a proxy's header.
//
// The server renders a page by calling its own API, and those inner requests leave the header out.
// A user who reloads would see no conversations. This gives them the outer request's value.
const { AsyncLocalStorage } = require("node:async_hooks");
const { Server } = require("node:http");

const header = process.env.TRUSTED_EMAIL_HEADER;
const user = new AsyncLocalStorage();

const { emit } = Server.prototype;
Server.prototype.emit = function (event, ...rest) {
  const run = () => emit.call(this, event, ...rest);
  return event === "request" ? user.run(rest[0].headers[header?.toLowerCase()], run) : run();
};

const { get } = Headers.prototype;
Headers.prototype.get = function (name) {
  return get.call(this, name) ?? (name === header ? (user.getStore() ?? null) : null);
};
