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
	"github.com/profstore/profstore/internal/pyroscope"
)

const (
	// A client says with either of these that it has subtracted the profile before.
	labelDelta  = "__delta__" // is "false", as in "do not"
	deltaPrefix = "godeltaprof_"

	maxPushedProfiles = 4096
)

// PushHandler returns the Push service, and the path to serve it under.
func (s *Service) PushHandler() (path string, _ http.Handler) {
	return pushv1connect.NewPusherServiceHandler(pusher{s}, connect.WithReadMaxBytes(int(s.opts.MaxBytes)))
}

type pusher struct{ *Service }

func (s pusher) Push(ctx context.Context, req *connect.Request[pushv1.PushRequest]) (*connect.Response[pushv1.PushResponse], error) {
	in := &intake{Service: s.Service, ctx: ctx}
	defer in.done()
	var all []*upload
	for i, series := range req.Msg.Series {
		if len(all)+len(series.GetSamples()) > maxPushedProfiles {
			return nil, connectError(badRequest("the request has more than the limit of %d profiles", maxPushedProfiles))
		}
		uploads, err := in.readSeries(series)
		if err != nil {
			return nil, connectError(fmt.Errorf("series %d: %w", i+1, err))
		}
		all = append(all, uploads...)
	}
	if err := s.commit(ctx, all...); err != nil {
		return nil, connectError(err)
	}
	return connect.NewResponse(&pushv1.PushResponse{}), nil
}

func (in *intake) readSeries(series *pushv1.RawProfileSeries) (uploads []*upload, err error) {
	labels := map[string]string{}
	for _, l := range series.GetLabels() {
		labels[l.GetName()] = l.GetValue()
	}
	from, err := newSender(labels, "") // the address is a collector's, and its labels name the target
	if err != nil {
		return nil, err
	}
	name, _, _ := strings.Cut(labels[pyroscope.LabelName], ":") // some give a whole type ID
	name, subtracted := strings.CutPrefix(name, deltaPrefix)
	if len(name) > maxNameBytes {
		return nil, badRequest("%s has %d bytes, and the limit is %d", pyroscope.LabelName, len(name), maxNameBytes)
	}
	for _, sample := range series.GetSamples() {
		data, err := in.unpack(sample.GetRawProfile())
		if err != nil {
			return nil, err
		} else if len(data) == 0 {
			continue
		}
		p, err := in.parsePprof(data, !subtracted && labels[labelDelta] != "false", time.Now())
		if err != nil {
			return nil, err
		}
		if name != "" {
			p.Kind = pyroscope.KindOf(name)
		}
		u, err := newUpload(from, formats.Content{Profile: p}, in.retries.digest(from, data, name, sample.GetID()))
		if err != nil {
			return nil, err
		}
		u.hasID, uploads = sample.GetID() != "", append(uploads, u)
	}
	return uploads, nil
}
