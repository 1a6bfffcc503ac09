// Loaded ahead of a Node.js program: it listens on loopback only, and connects to nothing else.
const net = require("node:net");

const LOOPBACK = ["127.0.0.1", "localhost", "::1"];

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = Array.isArray(given[0]) ? given[0] : given;
  const host = typeof first === "object" ? first.host : second;
  if (typeof host !== "string" || LOOPBACK.includes(host)) {
    return connect.apply(this, given);
  }
  console.error("NOT LOOPBACK: " + host);
  process.nextTick(() => this.destroy(new Error("the sandbox connects to loopback only")));
  return this;
};

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...given) {
  const [first, second] = given;
  const callback = given.filter((it) => typeof it === "function");
  const isPositional = first == null || typeof first === "function" || +first >= 0;
  const port = typeof first === "function" ? 0 : (first ?? 0);
  const options = isPositional ? { port, host: second } : first;
  // A path or an open socket has no port.
  if (typeof options !== "object" || !("port" in options) || LOOPBACK.includes(options.host)) {
    return listen.apply(this, given);
  }
  return listen.call(this, { ...options, host: LOOPBACK[0] }, ...callback);
};
