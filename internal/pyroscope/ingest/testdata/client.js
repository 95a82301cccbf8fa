// A program that the Node SDK profiles. Its argument is the server.
const Pyroscope = require('@pyroscope/nodejs');

Pyroscope.init({
  serverAddress: process.argv[2],
  appName: 'node-app',
  tags: { env: 'test' },
  flushIntervalMs: 300,
  wall: { collectCpuTime: true },
  heap: { samplingIntervalBytes: 4096 },
});

const kept = [];

function busy() {
  for (const end = Date.now() + 40; Date.now() < end; ) Math.sqrt(Math.random());
  kept.push(new Array(10000).fill(kept.length));
}

Pyroscope.start();
setInterval(() => Pyroscope.wrapWithLabels({ route: 'busy' }, busy), 50);

// The test closes our input when it has seen enough. Pyroscope.stop throws if a round is due.
process.stdin.resume().on('end', () => process.exit(0));
