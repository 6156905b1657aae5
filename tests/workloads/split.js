// split.js SECONDS: `work` gets 75% of its time from `heavy` and 25% from `light`.
function work(turns) {
  let value = 0;
  for (let turn = 0; turn < turns; turn++) value = (Math.imul(value, 31) + turn) | 0;
  return value;
}

function heavy() {
  return work(300000) + 1;
}

function light() {
  return work(100000) + 1;
}

function main(seconds) {
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < seconds * 1e6) {
    heavy();
    light();
  }
}

console.log(process.pid);
main(Number(process.argv[2]));
