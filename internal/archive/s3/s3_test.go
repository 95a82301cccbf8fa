package s3

import (
	"crypto/sha1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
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
	// The SDK has defaults at AWS. Whatever is addressed to another host ends at this proxy.
	fence := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		log.Fatalf("a test tried to reach %s", r.Host)
	}))
	defer fence.Close()
	if err := errors.Join(os.Setenv("HTTP_PROXY", fence.URL), os.Setenv("HTTPS_PROXY", fence.URL), os.Unsetenv("NO_PROXY"), os.Unsetenv("no_proxy")); err != nil {
		panic(err)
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

// setEnv replaces the user's AWS settings with pairs of names and values. The SDK then asks no
// metadata service, and finds every other service at a server of the test.
func setEnv(t *testing.T, pairs ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	home, decoy := t.TempDir(), serve(t, unexpected(t))
	pairs = append([]string{
		"HOME", home, "USERPROFILE", home, "AWS_EC2_METADATA_DISABLED", "true",
		// The clients that fetch keys ignore the first of these.
		"AWS_ENDPOINT_URL", decoy, "AWS_ENDPOINT_URL_STS", decoy, "AWS_ENDPOINT_URL_SSO", decoy, "AWS_ENDPOINT_URL_SSO_OIDC", decoy,
	}, pairs...)
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv(pairs[i], pairs[i+1])
	}
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func unexpected(t *testing.T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("%s %s went to the wrong server", r.Method, r.URL)
		w.WriteHeader(http.StatusBadRequest)
	}
}

func tempFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func bucketAt(t *testing.T, opts Options, handler http.HandlerFunc, env ...string) *Bucket {
	setEnv(t, append(env, "AWS_ENDPOINT_URL_S3", serve(t, handler))...)
	b, err := NewBucket("bucket", "a b/", opts)
	check(t, err)
	return b
}

// echo answers with the request's path and credentials.
func echo(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	credential, _, _ := strings.Cut(r.Header.Get("Authorization"), ",")
	fmt.Fprint(w, r.URL.EscapedPath(), " ", credential, " token=", r.Header.Get("X-Amz-Security-Token"))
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
		"AWS_SHARED_CREDENTIALS_FILE", tempFile(t, "\uFEFF[work]\r\naws_access_key_id = FILE\r\naws_secret_access_key = s\r\n[default]\r\naws_access_key_id=OTHER\r\n"),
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

func TestAProfileNamesItsServerUnderServices(t *testing.T) {
	profile := fmt.Sprintf("[default]\nendpoint_url = %s\nservices = own\n[services own]\ns3 =\n  endpoint_url = %s/under/\n", serve(t, unexpected(t)), serve(t, echo))
	setEnv(t, "AWS_ENDPOINT_URL", "", "AWS_CONFIG_FILE", tempFile(t, profile))
	b, err := NewBucket("fleet", "", Options{})
	check(t, err)
	contains(t, get(t, b, "k"), "/under/fleet/k ")
}

func TestKeysFromAProcessARoleOrSSO(t *testing.T) {
	if runtime.GOOS != "windows" {
		testenv.Program(t, "sh") // the SDK runs the process through it
	}
	expiry := time.Now().Add(time.Hour).UTC()
	// This one server is both STS and the portal of SSO.
	authority := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("RoleArn") == "arn:aws:iam::1:role/archiver" && strings.Contains(r.Header.Get("Authorization"), "Credential=BASE/"):
			fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`, expiry.Format(time.RFC3339))
		case r.FormValue("role_name") == "archiver" && r.Header.Get("X-Amz-Sso_bearer_token") == "signed-in":
			fmt.Fprintf(w, `{"roleCredentials": {"accessKeyId": "SSO", "secretAccessKey": "s", "sessionToken": "t", "expiration": %d}}`, expiry.UnixMilli())
		default:
			http.Error(w, "<ErrorResponse><Error><Code>NoSuchKey</Code><Message>not that role</Message></Error></ErrorResponse>", http.StatusNotFound)
		}
	})
	home := t.TempDir()
	token := filepath.Join(home, ".aws", "sso", "cache", fmt.Sprintf("%x.json", sha1.Sum([]byte("company"))))
	check(t, os.MkdirAll(filepath.Dir(token), 0o700))
	check(t, os.WriteFile(token, fmt.Appendf(nil, `{"accessToken": "signed-in", "expiresAt": %q}`, expiry.Format(time.RFC3339)), 0o600))
	profiles := tempFile(t, fmt.Sprintf(`
[profile process]
credential_process = %s %s 1h
[profile base]
aws_access_key_id = BASE
aws_secret_access_key = s
[profile role]
role_arn = arn:aws:iam::1:role/archiver
source_profile = base
[profile refused]
role_arn = arn:aws:iam::1:role/other
source_profile = base
[profile sso]
sso_session = company
sso_account_id = 1
sso_role_name = archiver
[sso-session company]
sso_region = us-east-1
sso_start_url = %s
`, os.Args[0], printKeys, authority))
	bucketOf := func(profile string) *Bucket {
		return bucketAt(t, Options{}, echo, "AWS_PROFILE", profile, "AWS_CONFIG_FILE", profiles,
			"AWS_ENDPOINT_URL_STS", authority, "AWS_ENDPOINT_URL_SSO", authority,
			"HOME", home, "USERPROFILE", home, "GORACE", "atexit_sleep_ms=0")
	}
	for profile, key := range map[string]string{"process": "KEY", "role": "ROLE/", "sso": "SSO/"} {
		contains(t, get(t, bucketOf(profile), "k"), "Credential="+key)
	}
	// What STS says must not pass for the bucket's answer that there is no journal.
	if _, _, err := bucketOf("refused").Get(t.Context(), "k"); errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "not that role") {
		t.Errorf("a role that is refused: %v", err)
	}
}

func TestAWSItselfNeedsKeys(t *testing.T) {
	setEnv(t)
	settings, err := loadSettings(nil)
	check(t, err)
	_, err = chooseKeys(settings.Credentials, false).Retrieve(t.Context())
	contains(t, fmt.Sprint(err), "no keys were found")
}

func TestWrongSettingsAreNamed(t *testing.T) {
	for _, c := range []struct {
		bucket, prefix, want string
		env                  []string
	}{
		{"fleet", "", "must be like https://host:port", []string{"AWS_ENDPOINT_URL", "localhost:9000"}},
		{"fleet", "", "is no region", []string{"AWS_REGION", "example.com/"}},
		{"fleet", "", "profile, typo", []string{"AWS_PROFILE", "typo"}},
		{"fleet", "", "absent.pem", []string{"AWS_CA_BUNDLE", "absent.pem"}},
		{"fleet", "a/../b", "only dots", nil},
		{"host:9000", "fleet", "a server goes in AWS_ENDPOINT_URL", nil},
	} {
		setEnv(t, c.env...)
		_, err := NewBucket(c.bucket, c.prefix, Options{})
		contains(t, fmt.Sprint(err), c.want)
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
		{400, "<Code>AuthorizationHeaderMalformed</Code><Message>expecting 'eu-west-2'</Message>", "'eu-west-2'; set AWS_REGION", nil},
		{301, "<Code>PermanentRedirect</Code>", "set AWS_REGION=eu-west-2", nil},
		{307, "", "307 Temporary Redirect", nil},
		{200, "", "no S3 server", nil},
	} {
		requests := 0
		_, _, err := bucketAt(t, Options{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			if requests++; c.status == http.StatusMovedPermanently {
				w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			}
			w.WriteHeader(c.status)
			fmt.Fprintf(w, "<Error>%s</Error>", c.code)
		}).Get(t.Context(), "k")
		if contains(t, fmt.Sprint(err), c.text); requests != 1 {
			t.Errorf("%d %s: it was asked %d times", c.status, c.code, requests)
		}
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
