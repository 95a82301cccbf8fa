package selection_test

import (
	"reflect"
	"testing"

	"github.com/profstore/profstore/internal/selection"
)

func TestBaseReplacesOnlyWhatItNames(t *testing.T) {
	own := selection.Spec{Sessions: []string{"last"}, Name: "api", Since: "1h", Type: "cpu", Labels: []string{"env!=dev", "version!~a=b"}}
	for _, c := range []struct {
		base selection.Base
		want selection.Spec
	}{
		{selection.Base{Labels: []string{"version=1"}}, selection.Spec{Name: "api", Type: "cpu", Labels: []string{"env!=dev", "version=1"}}},
		{selection.Base{Until: "1h"}, selection.Spec{Name: "api", Type: "cpu", Until: "1h", Labels: own.Labels}},
		{selection.Base{Sessions: []string{"3"}}, selection.Spec{Sessions: []string{"3"}, Type: "cpu", Labels: own.Labels}},
	} {
		if got := c.base.Of(own); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%+v: got %+v", c.base, got)
		}
	}
}
