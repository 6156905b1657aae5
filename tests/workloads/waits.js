// Blocks in `nap` and computes in `toil`, for about as long as each other.
function nap() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
}

function toil() {
  for (const end = Date.now() + 50; Date.now() < end; );
}

for (let turn = 0; turn < 5; turn++) {
  nap();
  toil();
}
