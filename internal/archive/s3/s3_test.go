package s3

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Signatures and conditional writes meet a real server in cmd/profstore's tests.

const printKeys = "print-keys"

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == printKeys {
		lifetime, _ := time.ParseDuration(os.Args[2])
		fmt.Printf(`{"Version": 1, "AccessKeyId": "KEY%d", "SecretAccessKey": "s", "SessionToken": "t", "Expiration": %q}`,
			os.Getpid(), time.Now().Add(lifetime).Format(time.RFC3339))
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q in it", got, want)
	}
}

// setEnv replaces the user's AWS settings with pairs of names and values.
func setEnv(t *testing.T, pairs ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	pairs = append([]string{"HOME", t.TempDir(), "USERPROFILE", t.TempDir()}, pairs...)
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv(pairs[i], pairs[i+1])
	}
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func bucketAt(t *testing.T, opts Options, handler http.HandlerFunc, env ...string) *Bucket {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	setEnv(t, append(env, "AWS_ENDPOINT_URL", server.URL)...)
	b, err := NewBucket("bucket", "a b/", opts)
	check(t, err)
	return b
}

// echo answers with the request's path and credentials.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	credential, _, _ := strings.Cut(r.Header.Get("Authorization"), ",")
	fmt.Fprint(w, r.RequestURI, " ", credential, " token=", r.Header.Get("X-Amz-Security-Token"))
}

func get(t *testing.T, b *Bucket, key string) string {
	t.Helper()
	data, _, err := b.Get(t.Context(), key)
	check(t, err)
	return string(data)
}

func TestKeysFromVariablesOrAProfile(t *testing.T) {
	files := []string{
		"AWS_PROFILE", "work",
		"AWS_CONFIG_FILE", tempFile(t, "[profile work]\nregion = eu-west-1\ns3 =\n  max_bandwidth = 1MB/s\n"),
		"AWS_SHARED_CREDENTIALS_FILE", tempFile(t, "\uFEFF[default]\r\naws_access_key_id=OTHER\r\n[work]\r\naws_access_key_id = FILE\r\naws_secret_access_key = s\r\n"),
	}
	got := get(t, bucketAt(t, Options{}, echo, files...), "name=a%2Fb+")
	contains(t, got, "/bucket/a%20b/name%3Da%252Fb%2B AWS4-HMAC-SHA256 Credential=FILE/")
	contains(t, got, "/eu-west-1/s3/")

	got = get(t, bucketAt(t, Options{}, echo, append(files, "AWS_ACCESS_KEY_ID", "ENV\n", "AWS_SECRET_ACCESS_KEY", "s", "AWS_SESSION_TOKEN", "T")...), "k")
	contains(t, got, "Credential=ENV/")
	contains(t, got, "token=T")

	contains(t, get(t, bucketAt(t, Options{}, echo), "k"), "/k  token=") // unsigned
}

func TestKeysFromACommandAreRenewed(t *testing.T) {
	for lifetime, renewed := range map[string]bool{"1h": false, "1m": true} {
		b := bucketAt(t, Options{CredentialsCommand: os.Args[0] + " " + printKeys + " " + lifetime}, echo, "GORACE", "atexit_sleep_ms=0")
		first, second := get(t, b, "k"), get(t, b, "k")
		if contains(t, first, "Credential=KEY"); (first != second) != renewed {
			t.Errorf("with keys that last %s: %q and then %q", lifetime, first, second)
		}
	}
	_, _, err := bucketAt(t, Options{CredentialsCommand: filepath.Join(t.TempDir(), "absent")}, echo).Get(t.Context(), "k")
	contains(t, fmt.Sprint(err), "the credentials command")
}

func TestSettings(t *testing.T) {
	keys := []string{"AWS_ACCESS_KEY_ID", "k", "AWS_SECRET_ACCESS_KEY", "s"}
	for _, c := range []struct {
		bucket, prefix, want string
		env                  []string
	}{
		{"fleet", "", "https://fleet.s3.us-east-1.amazonaws.com", keys},
		{"a.b", "", "https://s3.cn-north-1.amazonaws.com.cn/a.b", append(keys, "AWS_DEFAULT_REGION", "cn-north-1")},
		{"fleet", "", "http://s3only/under/fleet", []string{"AWS_ENDPOINT_URL", "http://all", "AWS_ENDPOINT_URL_S3", "http://s3only/under/"}},
		{"fleet", "", "no keys were found", nil},
		{"fleet", "", "must be like https://host:port", []string{"AWS_ENDPOINT_URL", "localhost:9000"}},
		{"fleet", "", "is no region", append(keys, "AWS_REGION", "example.com/")},
		{"fleet", "", `AWS_PROFILE is "typo"`, []string{"AWS_PROFILE", "typo"}},
		{"fleet", "a/../b", "only dots", keys},
	} {
		setEnv(t, c.env...)
		if b, err := NewBucket(c.bucket, c.prefix, Options{}); err != nil {
			contains(t, err.Error(), c.want)
		} else if b.base.String() != c.want {
			t.Errorf("got %s, want %s", &b.base, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		status     int
		code, text string
		is         error
	}{
		{404, "<Code>NoSuchKey</Code>", "", fs.ErrNotExist},
		{404, "", "404 Not Found", nil}, // a proxy's, which must not pass for an empty archive
		{412, "", "", ErrChanged},
		{409, "<Code>ConditionalRequestConflict</Code>", "", ErrChanged},
		{503, "<Code>SlowDown</Code>", "SlowDown", ErrUnavailable},
		{403, "<Code>AccessDenied</Code>", "no keys were found", nil},
		{400, "<Code>AuthorizationHeaderMalformed</Code><Region>eu-west-2</Region>", "set AWS_REGION=eu-west-2", nil},
		{307, "", "307 Temporary Redirect", nil},
		{200, "", "no S3 server", nil},
	} {
		_, _, err := bucketAt(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error>%s</Error>", c.code)
		}).Get(t.Context(), "k")
		contains(t, fmt.Sprint(err), c.text)
		for _, sentinel := range []error{fs.ErrNotExist, ErrChanged, ErrUnavailable} {
			if errors.Is(err, sentinel) != errors.Is(c.is, sentinel) {
				t.Errorf("%d %s: got %v, want %v", c.status, c.code, err, c.is)
			}
		}
	}
}

func TestServerWithoutConditionalWrites(t *testing.T) {
	var logged string
	b := bucketAt(t, Options{Log: func(format string, args ...any) { logged += fmt.Sprintf(format, args...) }}, func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", `"1"`); r.Header.Get("If-Match")+r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotImplemented)
		}
	})
	for _, tag := range []string{"", `"1"`} {
		_, err := b.Swap(t.Context(), "k", tag, nil)
		check(t, err)
	}
	if strings.Count(logged, "no conditional writes") != 1 {
		t.Errorf("want one warning, got %q", logged)
	}
}

func TestPrivateCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(echo))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	trusted := tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	for bundle, want := range map[string]string{"": "AWS_CA_BUNDLE names", trusted: "<nil>"} {
		setEnv(t, "AWS_ENDPOINT_URL", server.URL, "AWS_CA_BUNDLE", bundle)
		b, err := NewBucket("bucket", "", Options{})
		check(t, err)
		contains(t, fmt.Sprint(b.Put(t.Context(), "k", nil)), want)
	}
}
