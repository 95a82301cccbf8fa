package speedscope

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
)

// readSampled lays the samples end to end, since they have no times of their own.
func (p *parser) readSampled(pr *profile) error {
	if samples, weights := rawjson.Len(pr.samples), rawjson.Len(pr.weights); samples != weights {
		return fmt.Errorf("it has %d samples and %d weights", samples, weights)
	}
	sum, weights, i := scaledSum{scale: pr.scale}, rawjson.First(pr.weights), 0
	for frames := range rawjson.Elements(pr.samples) {
		var weight []byte
		weight, weights = rawjson.Next(weights)
		before := sum.total
		stack, err := p.stack(frames)
		if err = cmp.Or(err, sum.add(weight)); err != nil {
			return fmt.Errorf("samples[%d]: %w", i, err)
		}
		if err := p.add(pr, stack, before, sum.total-before); err != nil {
			return err
		}
		i++
	}
	return nil
}

func (p *parser) stack(indices []byte) (formats.Path, error) {
	if indices[0] != '[' {
		return 0, errors.New("it is not a list of frames")
	}
	p.path = p.path[:0]
	for index := range rawjson.Elements(indices) {
		frame, err := p.frame(index)
		p.path = append(p.path, frame)
		if err = cmp.Or(err, formats.CheckDepth(len(p.path))); err != nil {
			return 0, err
		}
	}
	return p.tree.Add(p.path)
}

// A scaledSum adds up weights. Whole ones stay exact, and fractions still add up.
type scaledSum struct {
	scale, total int64
	carry        float64 // what rounding took
}

func (s *scaledSum) add(weight []byte) error {
	v, ok := rawjson.Float(weight)
	if !ok || v < 0 {
		return fmt.Errorf("its weight is %.40s, and not a number from 0 up", weight)
	}
	room := math.MaxInt64 - s.total
	if n, whole := rawjson.Int(weight); whole {
		if n > room/s.scale {
			return errOverflow
		}
		s.total += n * s.scale
		return nil
	}
	exact := v*float64(s.scale) + s.carry
	rounded := max(0, math.Round(exact))
	if rounded >= float64(room) {
		return errOverflow
	}
	s.total, s.carry = s.total+int64(rounded), exact-rounded
	return nil
}
