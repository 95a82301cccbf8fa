// Functions that are local to the file, and so have no linkage name, inlined into one that is not.
#define INLINED __attribute__((always_inline))

namespace shop {
namespace {
struct Cart {
	INLINED void add(volatile int *total) { *total += 3; }
};
}  // namespace

static inline INLINED void tax(volatile int *total) { *total *= 5; }

void pay(volatile int *total) {
	[&]() INLINED { *total -= 7; }();
	Cart().add(total);
	tax(total);
}
}  // namespace shop

int main(int count, char **) {
	shop::pay(&count);
	return count;
}
