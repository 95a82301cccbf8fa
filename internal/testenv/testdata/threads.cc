// threads SECONDS spends that much CPU time in engine::Worker<long>::grind, on three threads.
#include <cstdlib>
#include <ctime>
#include <pthread.h>
#include <thread>
#include <vector>

namespace engine {
template <typename T> struct Worker {
	volatile T sum = 0;
	__attribute__((noinline)) void grind(T rounds) {
		for (T i = 0; i < rounds; i++) sum = sum * 31 % 1000003 + i;
	}
};

__attribute__((noinline)) void serve(double seconds) {
	pthread_setname_np(pthread_self(), "grinder");
	Worker<long> worker;
	while (clock() < seconds * CLOCKS_PER_SEC) worker.grind(1000000 + rand() % 2);
}
} // namespace engine

int main(int, char **argv) {
	std::vector<std::thread> threads;
	for (int i = 0; i < 3; i++) threads.emplace_back(engine::serve, atof(argv[1]));
	for (auto &t : threads) t.join();
}
