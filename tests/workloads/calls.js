// calls.js SECONDS: tiny functions, so that most samples fall where a frame is built or left.
function inner(item) {
  return item.a + item.b.length;
}

function middle(item) {
  return inner(item) + inner(item, "spare");
}

function outer(items) {
  return items.map(middle).length;
}

function main(seconds) {
  const items = Array.from({ length: 2000 }, (_, at) => ({ [`k${at % 9}`]: 0, a: at, b: "xy" }));
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < seconds * 1e6) outer(items);
}

console.log(process.pid);
main(Number(process.argv[2]));
