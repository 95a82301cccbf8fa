// fate MODE ends, or behaves, as its argument says.
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline, noclone))
static volatile int sink;
static int *volatile nowhere = (int *)0x10;
static void (*volatile no_function)(void);
static sigjmp_buf recovery;

KEEP void poke(void) { *nowhere = 1; }
KEEP void handle_request(void) { poke(); sink++; }
KEEP void check_invariant(void) { assert(sink == 42); }
KEEP void call_null(void) { no_function(); sink++; }
KEEP int recurse(int n) { volatile char pad[200]; pad[0] = n; return sink == 42 ? 0 : recurse(n + 1) + pad[0]; }
KEEP void burn(double seconds) {
	for (clock_t end = clock() + seconds * CLOCKS_PER_SEC; clock() < end;)
		for (int i = 0; i < 1000000; i++) sink = i & 1;
}
KEEP void *worker(void *unused) {
	pthread_setname_np(pthread_self(), "worker");
	handle_request();
	return unused;
}
static void report_and_abort(int s) { (void)s; fputs("handler ran\n", stderr); abort(); }
static void recover(int s) { siglongjmp(recovery, s); }
static void announce(int s) { char text[16]; sink = write(1, text, sprintf(text, "got %d\n", s)) < 0; }

int main(int argc, char **argv) {
	const char *mode = argv[argc - 1];
	fprintf(stderr, "starting %s\n", mode);
	if (!strcmp(mode, "segfault")) handle_request();
	if (!strcmp(mode, "abort")) check_invariant();
	if (!strcmp(mode, "null-call")) call_null();
	if (!strcmp(mode, "overflow")) sink = recurse(0);
	if (!strcmp(mode, "kill")) { burn(0.1); raise(SIGKILL); }
	if (!strcmp(mode, "exit")) { fputs("config is missing", stderr); return 3; }
	if (!strcmp(mode, "thread")) { pthread_t t; pthread_create(&t, 0, worker, 0); pthread_join(t, 0); }
	if (!strcmp(mode, "handler")) { signal(SIGSEGV, report_and_abort); handle_request(); }
	if (!strcmp(mode, "recover")) { signal(SIGSEGV, recover); if (!sigsetjmp(recovery, 1)) handle_request(); }
	if (!strcmp(mode, "recover-abort")) { signal(SIGSEGV, recover); if (!sigsetjmp(recovery, 1)) handle_request(); check_invariant(); }
	if (!strcmp(mode, "obey")) { // announces signals, and for each line of input works a while and answers
		signal(SIGINT, announce), signal(SIGUSR1, announce), signal(SIGUSR2, announce), signal(SIGCONT, announce);
		printf("pid %d\n", getpid()), fflush(stdout);
		for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
			burn(atof(line));
			fputs("still here\n", stderr);
			printf("done, terminal %d\n", isatty(2));
		}
	}
	return 0;
}
