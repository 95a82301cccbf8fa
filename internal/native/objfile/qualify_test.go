package objfile_test

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/native/objfile"
	"github.com/profstore/profstore/internal/testenv"
)

func TestInlinedFunctionsThatAreLocalToAFileHaveTheirWholeNames(t *testing.T) {
	p := read(t, testenv.Compile(t, t.TempDir(), "local.cc", "-g"))
	symbols, err := p.Symbols()
	check(t, err)
	pay := symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return strings.HasPrefix(s.Name, "_ZN4shop3pay") })]
	f, all := open(t, p.data, objfile.Options{}), ""
	for i := range pay.Size {
		all += "\n" + describe(f, pay.Value+i)
	}
	for _, want := range []string{"shop::pay::{lambda}::operator()", "shop::(anonymous namespace)::Cart::add", "shop::tax"} {
		if !strings.Contains(all, "\n"+want+" local.cc:") {
			t.Errorf("no %s in:%s", want, all)
		}
	}
}
