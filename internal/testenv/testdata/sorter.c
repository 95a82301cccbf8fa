// sorter [-v] SECONDS spends that much CPU time in compare, under qsort. -v prints how long a sort took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) unsigned mix(unsigned x) { return x * 2654435761u + (x >> 7); }

__attribute__((noinline)) int compare(const void *a, const void *b) {
	unsigned x = *(const int *)a;
	for (int i = 0; i < 150; i++) x = mix(x);
	sink = x;
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) void sort_numbers(void) {
	static int numbers[4000];
	for (int i = 0; i < 4000; i++) numbers[i] = rand() % 100000;
	qsort(numbers, 4000, sizeof(int), compare);
	sink++;
}

int main(int argc, char **argv) {
	struct timespec start, end;
	int sorts = 0;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (; clock() < atof(argv[argc - 1]) * CLOCKS_PER_SEC; sorts++) sort_numbers();
	clock_gettime(CLOCK_MONOTONIC, &end);
	if (argc > 2) printf("%.0fns\n", ((end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec)) / sorts);
	return 0;
}
