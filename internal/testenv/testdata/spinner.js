// spinner.js SECONDS spends that much CPU time in hotLoop.
/** @param {number} n */
function hotLoop(n) {
  let x = 0;
  for (let i = 0; i < n; i++) x = (x * 31 + i) % 1000003;
  return x;
}
function driver() {
  const start = process.cpuUsage().user;
  while (process.cpuUsage().user - start < Number(process.argv[2]) * 1e6) hotLoop(2e6);
}
driver();
