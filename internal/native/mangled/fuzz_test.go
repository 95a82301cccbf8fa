package mangled

import (
	"strings"
	"testing"
)

func FuzzReadable(f *testing.F) {
	for _, symbol := range []string{
		"main", "_ZN4shop4Cart3addEi@plt", "_ZNSt6vectorIS_IiSaIiEESaIS1_EE9push_backERKS1_", "_ZZ4mainENKUlT_E_clIiEEDaS_.cold",
		"_ZN4core3fmt5write17h0123456789abcdefE", "_RINvNtCs1a_4shop4cart3addRShEB4_", "_GLOBAL__I_main",
	} {
		f.Add(symbol)
	}
	f.Fuzz(func(t *testing.T, symbol string) {
		name := Readable(symbol)
		if name != symbol && (name == "" || !strings.HasPrefix(symbol, "_") || len(name) > len(symbol)+1<<maxDemangledBits) {
			t.Errorf("got %d bytes: %.200q", len(name), name)
		}
	})
}
