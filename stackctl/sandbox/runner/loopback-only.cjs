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
net.Server.prototype.listen = function (first, ...rest) {
  if (first?.port !== undefined && !LOOPBACK.includes(first.host)) {
    return listen.call(this, { ...first, host: LOOPBACK[0] }, ...rest);
  }
  if (/^\d+$/.test(String(first)) && !LOOPBACK.includes(rest[0])) {
    const others = rest.filter((it) => it !== undefined && typeof it !== "string");
    return listen.call(this, first, LOOPBACK[0], ...others);
  }
  return listen.call(this, first, ...rest);
};
