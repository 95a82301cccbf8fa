package ingest

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	pushv1 "github.com/grafana/pyroscope/api/gen/proto/go/push/v1"
	"github.com/grafana/pyroscope/api/gen/proto/go/push/v1/pushv1connect"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/internal/pyroscope"
)

const (
	// A client says with either of these that it has subtracted the profile before.
	labelDelta  = "__delta__" // "false" asks the server not to subtract
	deltaPrefix = "godeltaprof_"

	labelInstance = "instance"
	unknownName   = "unknown" // what profilecli calls a profile whose kind it cannot tell

	maxPushedProfiles = 4096
)

// PushHandler returns the Push service, and the path to serve it under.
func PushHandler(uploads *intake.Service) (path string, _ http.Handler) {
	return pushv1connect.NewPusherServiceHandler(pusher{uploads}, connect.WithReadMaxBytes(int(uploads.MaxBytes())),
		connect.WithCodec(binaryCodec{}), connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")))
}

type pusher struct{ uploads *intake.Service }

func (s pusher) Push(ctx context.Context, req *connect.Request[pushv1.PushRequest]) (*connect.Response[pushv1.PushResponse], error) {
	in := s.uploads.Begin(ctx)
	defer in.End()
	profiles := 0
	for i, series := range req.Msg.Series {
		if profiles += len(series.GetSamples()); profiles > maxPushedProfiles {
			return nil, connectError(badRequest("the request has more than the limit of %d profiles", maxPushedProfiles))
		}
		if err := readSeries(in, series, intake.AddressOf(req.Header().Get("X-Forwarded-For"), req.Peer().Addr)); err != nil {
			return nil, connectError(fmt.Errorf("series %d: %w", i+1, err))
		}
	}
	if err := in.Commit(); err != nil {
		return nil, connectError(err)
	}
	return connect.NewResponse(&pushv1.PushResponse{}), nil
}

func readSeries(in *intake.Request, series *pushv1.RawProfileSeries, address string) error {
	labels := map[string]string{}
	for _, l := range series.GetLabels() {
		labels[l.GetName()] = l.GetValue()
	}
	if labels[labelInstance] != "" { // it names the target, which any collector may scrape next
		address = ""
	}
	from, err := senderOf(labels, address)
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(labels[pyroscope.LabelName], ":") // some give a whole type ID
	name, subtracted := strings.CutPrefix(name, deltaPrefix)
	if len(name) > intake.MaxNameBytes {
		return badRequest("%s has %d bytes, and the limit is %d", pyroscope.LabelName, len(name), intake.MaxNameBytes)
	}
	for _, sample := range series.GetSamples() {
		data, err := in.Unpack(sample.GetRawProfile())
		if err != nil {
			return err
		} else if len(data) == 0 {
			continue
		}
		p, err := parsePprof(in, data, !subtracted && labels[labelDelta] != "false", time.Now())
		if err != nil {
			return err
		}
		if name != "" && name != unknownName {
			p.Kind = pyroscope.KindOf(name)
		}
		adaptToSDK(p, labels[labelSpy])
		if err := in.Add(intake.Upload{Content: formats.Content{Profile: p}, From: from, Raw: data, Params: name, ID: sample.GetID()}); err != nil {
			return err
		}
	}
	return nil
}
