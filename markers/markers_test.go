package markers_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/profstore/profstore/markers"
)

func TestSchemaSurvivesEncodingWithUnknownFormatsAndLocations(t *testing.T) {
	want := markers.Schema{
		Name: "All", ChartLabel: "c", TooltipLabel: "t", TableLabel: "{marker.name}", Extra: `{"isStackBased":true}`,
		Locations: []markers.Location{
			markers.MarkerChart, markers.MarkerTable, markers.TimelineOverview, markers.TimelineMemory,
			markers.TimelineIPC, markers.TimelineFileIO, markers.StackChart, "timeline-network",
		},
		Static: []markers.StaticRow{{Label: "Note", Value: "always shown"}},
	}
	for i, f := range []markers.Format{
		markers.FormatURL, markers.FormatFilePath, markers.FormatString, markers.FormatDuration, markers.FormatTime,
		markers.FormatSeconds, markers.FormatMilliseconds, markers.FormatMicroseconds, markers.FormatNanoseconds,
		markers.FormatBytes, markers.FormatPercentage, markers.FormatInteger, markers.FormatDecimal, "hexadecimal",
	} {
		want.Fields = append(want.Fields, markers.Field{Key: string(f), Label: "L", Format: f, Searchable: i%2 == 0, Hidden: i%3 == 0})
	}
	made := markers.MustRegister(want)
	decoded, err := markers.DecodeType(made.AppendSchema(nil))
	if err != nil || !reflect.DeepEqual(decoded.Schema(), want) || decoded.ID() != made.ID() {
		t.Errorf("got %+v, %v", decoded.Schema(), err)
	}
	want.Fields[0].Key, made.Schema().Fields[1].Key = "changed", "changed"
	if !reflect.DeepEqual(made.Schema(), decoded.Schema()) {
		t.Error("a type shares memory with a schema")
	}
}

func TestRegistrationIsConcurrentIdempotentAndUnlimited(t *testing.T) {
	const count = 1000
	var got [4][count]*markers.Type
	var wg sync.WaitGroup
	for g := range got {
		wg.Go(func() {
			for i := range count {
				got[g][i] = markers.MustRegister(markers.Schema{Name: "Many", ChartLabel: fmt.Sprint(i)})
			}
		})
	}
	wg.Wait()
	listed := slices.DeleteFunc(markers.Registered(), func(t *markers.Type) bool { return t.Name() != "Many" })
	if got[0] != got[1] || got[0] != got[2] || got[0] != got[3] || len(listed) != count {
		t.Errorf("%d schemas gave %d types, or not the same ones to all", count, len(listed))
	}
}

func TestInvalidSchemasAreErrors(t *testing.T) {
	for _, s := range []markers.Schema{
		{}, {Name: "a", Extra: "[1]"}, {Name: "a", Fields: []markers.Field{{}}}, {Name: "a", Fields: []markers.Field{{Key: "k"}, {Key: "k"}}},
	} {
		if _, err := markers.Register(s); !errors.Is(err, markers.ErrSchema) {
			t.Errorf("%+v gave %v", s, err)
		}
	}
}

var request = markers.MustRegister(markers.Schema{Name: "Request", Fields: []markers.Field{{Key: "url"}, {Key: "status"}}})

var everyKind = []markers.Attr{
	markers.Int("status", -404), markers.String("url", "/\xff"), markers.Uint("big", uint64(math.MaxUint64)), markers.Float("f", -0.5),
	markers.Bool("ok", true), markers.Duration("took", time.Hour), markers.JSON("list", []byte(" [1, {}] ")), markers.String("", ""),
}

func TestPayloadKeepsEveryKindInAnyOrderDeclaredOrNot(t *testing.T) {
	for _, typ := range []*markers.Type{request, markers.NoPayload} {
		got, err := typ.DecodePayload(typ.AppendPayload(nil, everyKind))
		if err != nil || !slices.Equal(got, everyKind) {
			t.Errorf("got %v, %v", got, err)
		}
	}
	if _, err := markers.NoPayload.DecodePayload(request.AppendPayload(nil, everyKind)); err == nil {
		t.Error("a payload was read with a schema that lacks its fields")
	}
}

func TestValuesAsJSON(t *testing.T) {
	for _, text := range []string{`"a\"b"`, "-9223372036854775808", "18446744073709551615", "0.1", "true", "null", `{"a":[1]}`, "1e999"} {
		if got := markers.JSON("", []byte(text)).Value.AppendJSON(nil, ""); string(got) != text {
			t.Errorf("%s came back as %s", text, got)
		}
	}
	took := markers.Duration("", 1500*time.Microsecond).Value
	for format, want := range map[markers.Format]string{markers.FormatDuration: "1.5", markers.FormatMicroseconds: "1500", "": "1500000"} {
		if got := took.AppendJSON(nil, format); string(got) != want {
			t.Errorf("as %q: got %s, want %s", format, got, want)
		}
	}
	if got := markers.Float("", math.NaN()).Value.AppendJSON(nil, ""); string(got) != `"NaN"` {
		t.Errorf("NaN is %s", got)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(request.AppendSchema(nil), request.AppendPayload(nil, everyKind))
	f.Fuzz(func(t *testing.T, schema, payload []byte) {
		typ, _ := markers.DecodeType(schema)
		attrs, err := typ.DecodePayload(payload)
		if err != nil {
			return
		}
		if again, err := typ.DecodePayload(typ.AppendPayload(nil, attrs)); err != nil || !slices.Equal(again, attrs) {
			t.Errorf("%v came back as %v, %v", attrs, again, err)
		}
	})
}
