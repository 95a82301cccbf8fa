package interop_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "interop")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "profstore")
	if said, err := exec.Command("go", "build", "-C", "..", "-o", binary, "./cmd/profstore").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, said))
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A user runs commands on a store of its own.
type user struct {
	*testing.T
	home string
}

func (u user) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.Context(), binary, args...)
	cmd.Env, cmd.Stderr = []string{"HOME=" + u.home, "PROFSTORE_STORE=" + filepath.Join(u.home, "store")}, u.Output()
	return cmd
}

func (u user) run(args ...string) []byte {
	u.Helper()
	out, err := u.command(args...).Output()
	check(u.T, err)
	return out
}

func (u user) total(args ...string) int64 {
	u.Helper()
	var top struct{ Total int64 }
	check(u.T, json.Unmarshal(u.run(append([]string{"top", "--json"}, args...)...), &top))
	return top.Total
}

func (u user) serve(args ...string) (url string) {
	cmd := u.command(append([]string{"serve", "--json", "--listen", "127.0.0.1:0", "--token", "s3cret", "--log-level", "error"}, args...)...)
	out, err := cmd.StdoutPipe()
	check(u.T, err)
	check(u.T, cmd.Start())
	u.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	var said struct{ URL string }
	check(u.T, json.NewDecoder(out).Decode(&said))
	return said.URL
}

// A sender is one of the collector's exporters. It has no queue and does not retry, so that it returns the server's answer.
type sender struct {
	xexporter.Profiles
	logs *observer.ObservedLogs
}

func newSender(t *testing.T, factory exporter.Factory, token string, settings map[string]any) sender {
	off := map[string]any{"enabled": false}
	config, conf := factory.CreateDefaultConfig(), confmap.NewFromStringMap(settings)
	check(t, conf.Merge(confmap.NewFromStringMap(map[string]any{
		"headers": map[string]any{"authorization": "Bearer " + token}, "timeout": "1m", "sending_queue": off, "retry_on_failure": off,
	})))
	check(t, conf.Unmarshal(config))
	core, logs := observer.New(zap.WarnLevel)
	set := exportertest.NewNopSettings(factory.Type())
	set.Logger = zap.New(core)
	e, err := factory.(xexporter.Factory).CreateProfiles(t.Context(), set, config)
	check(t, err)
	check(t, e.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { check(t, e.Shutdown(context.Background())) })
	return sender{e, logs}
}

func eachExporter(t *testing.T, test func(u user, connect func(url, token string) sender)) {
	overHTTP := func(encoding, compression string) func(*testing.T, string, string) sender {
		return func(t *testing.T, url, token string) sender {
			return newSender(t, otlphttpexporter.NewFactory(), token, map[string]any{"endpoint": url, "encoding": encoding, "compression": compression})
		}
	}
	overGRPC := func(compression string) func(*testing.T, string, string) sender {
		return func(t *testing.T, url, token string) sender {
			return newSender(t, otlpexporter.NewFactory(), token, map[string]any{
				"endpoint": strings.TrimPrefix(url, "http://"), "compression": compression, "tls": map[string]any{"insecure": true},
			})
		}
	}
	for name, start := range map[string]func(*testing.T, string, string) sender{
		"protobuf": overHTTP("proto", "none"), "gzipped protobuf": overHTTP("proto", "gzip"), "JSON": overHTTP("json", "none"), "gzipped JSON": overHTTP("json", "gzip"),
		"gRPC": overGRPC("none"), "gzipped gRPC": overGRPC("gzip"),
	} {
		t.Run(name, func(t *testing.T) {
			test(user{t, t.TempDir()}, func(url, token string) sender { return start(t, url, token) })
		})
	}
}

// hostProfile is shaped like what a profiler of a whole host sends: a resource for each process,
// and samples that have only timestamps. Each process has 30 ms of CPU time.
func hostProfile(processes int) pprofile.Profiles {
	all := pprofile.NewProfiles()
	d := all.Dictionary()
	d.StringTable().Append("", "samples", "count", "cpu", "nanoseconds", "work", "/bin/app", "process.executable.build_id.gnu", "thread.name")
	for range 2 {
		d.MappingTable().AppendEmpty()
		d.FunctionTable().AppendEmpty()
		d.LocationTable().AppendEmpty()
		d.StackTable().AppendEmpty()
		d.LinkTable().AppendEmpty()
	}
	d.AttributeTable().AppendEmpty()
	for i, value := range []string{"abcd", "worker"} {
		a := d.AttributeTable().AppendEmpty()
		a.SetKeyStrindex(int32(7 + i))
		a.Value().SetStr(value)
	}
	d.MappingTable().At(1).SetFilenameStrindex(6)
	d.MappingTable().At(1).AttributeIndices().Append(1)
	d.FunctionTable().At(1).SetNameStrindex(5)
	d.LocationTable().At(1).SetMappingIndex(1)
	d.LocationTable().At(1).Lines().AppendEmpty().SetFunctionIndex(1)
	d.StackTable().At(1).LocationIndices().Append(1)
	d.LinkTable().At(1).SetTraceID(pcommon.TraceID{1})
	d.LinkTable().At(1).SetSpanID(pcommon.SpanID{2})
	now := uint64(time.Now().UnixNano())
	for pid := range processes {
		r := all.ResourceProfiles().AppendEmpty()
		r.Resource().Attributes().PutStr("service.name", "host")
		r.Resource().Attributes().PutInt("process.pid", int64(100+pid))
		p := r.ScopeProfiles().AppendEmpty().Profiles().AppendEmpty()
		p.SetTime(pcommon.Timestamp(now))
		p.SampleType().SetTypeStrindex(1)
		p.SampleType().SetUnitStrindex(2)
		p.PeriodType().SetTypeStrindex(3)
		p.PeriodType().SetUnitStrindex(4)
		p.SetPeriod(10e6)
		s := p.Samples().AppendEmpty()
		s.SetStackIndex(1)
		s.SetLinkIndex(1)
		s.AttributeIndices().Append(2)
		s.TimestampsUnixNano().Append(now, now+10e6, now+20e6)
	}
	return all
}

func firstSample(all pprofile.Profiles) pprofile.Sample {
	return all.ResourceProfiles().At(0).ScopeProfiles().At(0).Profiles().At(0).Samples().At(0)
}

// totals adds up each type as pdata reads it.
func totals(all pprofile.Profiles) map[string]int64 {
	sums := map[string]int64{}
	for _, r := range all.ResourceProfiles().All() {
		for _, scope := range r.ScopeProfiles().All() {
			for _, p := range scope.Profiles().All() {
				for _, s := range p.Samples().All() {
					for _, v := range s.Values().All() {
						sums[all.Dictionary().StringTable().At(int(p.SampleType().TypeStrindex()))] += v
					}
				}
			}
		}
	}
	return sums
}

// exported reads the store's export with pdata, and checks that both encodings are the same to it.
func (u user) exported() pprofile.Profiles {
	all, err := new(pprofile.ProtoUnmarshaler).UnmarshalProfiles(u.run("export", "--format", "otlp"))
	check(u.T, err)
	fromJSON, err := new(pprofile.JSONUnmarshaler).UnmarshalProfiles(u.run("export", "--format", "otlp-json"))
	check(u.T, err)
	var encoded [2][]byte
	for i, p := range []pprofile.Profiles{all, fromJSON} {
		encoded[i], err = new(pprofile.ProtoMarshaler).MarshalProfiles(p)
		check(u.T, err)
	}
	if !bytes.Equal(encoded[0], encoded[1]) {
		u.Error("the two encodings differ")
	}
	return all
}

func TestTheCollectorsExportersDeliverEveryValue(t *testing.T) {
	source := user{t, t.TempDir()}
	source.run("import", "--name", "api", "../cmd/profstore/testdata/profiles/cpu.pb.gz", "../cmd/profstore/testdata/profiles/heap.pb.gz")
	recorded, want := source.exported(), map[string]int64{}
	for _, name := range []string{"cpu", "samples", "alloc_space", "inuse_space"} {
		if want[name] = source.total("--type", name); totals(recorded)[name] != want[name] || want[name] == 0 {
			t.Errorf("pdata reads %d of %s, and top %d", totals(recorded)[name], name, want[name])
		}
	}
	eachExporter(t, func(u user, connect func(url, token string) sender) {
		s := connect(u.serve(), "s3cret")
		check(u.T, s.ConsumeProfiles(u.Context(), hostProfile(3)))
		back := u.exported()
		d, sample := back.Dictionary(), firstSample(back)
		mapping := d.MappingTable().At(int(d.LocationTable().At(int(d.StackTable().At(int(sample.StackIndex())).LocationIndices().At(0))).MappingIndex()))
		if back.ResourceProfiles().Len() != 3 || sample.TimestampsUnixNano().Len() == 0 || d.LinkTable().At(int(sample.LinkIndex())).SpanID() != (pcommon.SpanID{2}) ||
			d.AttributeTable().At(int(mapping.AttributeIndices().At(0))).Value().Str() != "abcd" {
			u.Errorf("the export is %s", u.run("export", "--format", "otlp-json"))
		}
		if all, one := u.total("--type", "cpu", "--label", "thread.name=worker"), u.total("--type", "cpu", "--label", "process.pid=101"); all != 90e6 || one != 30e6 {
			u.Errorf("the host has %d, and one process %d", all, one)
		}
		check(u.T, s.ConsumeProfiles(u.Context(), source.exported()))
		for name, total := range want {
			if got := u.total("--name", "api", "--type", name); got != total {
				u.Errorf("%s is %d, want %d", name, got, total)
			}
		}
		if s.logs.Len() > 0 {
			u.Errorf("the exporter logged %v", s.logs.All())
		}
	})
}

func TestTheCollectorsExportersUnderstandEachAnswer(t *testing.T) {
	eachExporter(t, func(u user, connect func(url, token string) sender) {
		url := u.serve("--max-size", "1MiB")
		wantFinal := func(s sender, all pprofile.Profiles, cause string) {
			// It reads the cause of a refusal only from protobuf, though the specification has JSON answered in JSON.
			if err := s.ConsumeProfiles(u.Context(), all); !consumererror.IsPermanent(err) || !strings.Contains(err.Error(), cause) && !strings.Contains(u.Name(), "JSON") {
				u.Errorf("got %v, want a final %q", err, cause)
			}
		}
		wantFinal(connect(url, "wrong"), hostProfile(1), "token")
		s, bad := connect(url, "s3cret"), hostProfile(2)
		firstSample(bad).SetStackIndex(9)
		wantFinal(s, bad, "index 9 into the dictionary's stack_table")

		partly := hostProfile(2)
		firstSample(partly).Values().Append(1)
		check(u.T, s.ConsumeProfiles(u.Context(), partly))
		if logged := fmt.Sprint(s.logs.All()); !strings.Contains(logged, "1 values and 3 timestamps") || u.total("--type", "cpu") != 30e6 {
			u.Errorf("the exporter logged %s", logged)
		}

		// A pinned session cannot be evicted, so it fills the store.
		u.run("pin", "1")
		var err error
		for round := 0; round < 200 && err == nil; round++ {
			all := hostProfile(2)
			all.ResourceProfiles().RemoveIf(func(r pprofile.ResourceProfiles) bool {
				return r.Resource().Attributes().AsRaw()["process.pid"] == int64(100)
			})
			times := firstSample(all).TimestampsUnixNano()
			for i := range uint64(5000) {
				times.Append(times.At(0) + i*i*i*2654435761%1e9)
			}
			err = s.ConsumeProfiles(u.Context(), all)
		}
		if err == nil || consumererror.IsPermanent(err) || !strings.Contains(err.Error(), "Throttle (1s)") {
			u.Errorf("a full store gave %v", err)
		}
	})
}
