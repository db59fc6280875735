package redis_test

import (
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/adapters/redis"
	"github.com/larkpal/larkpal/adapters/redis/redistest"
	"github.com/larkpal/larkpal/hub/brokertest"
	"github.com/larkpal/larkpal/hub/logtest"
)

// secret is part of every password here, right or wrong.
const secret = "s3cret"

// expectRefusal checks that Open fails with a cause and shows no password.
func expectRefusal(t *testing.T, address, cause string) {
	t.Helper()
	var log logtest.Log
	b, err := redis.Open(t.Context(), redis.Config{URL: address, Prefix: prefix, Log: log.Logger(slog.LevelDebug)})
	if err == nil {
		b.Close()
		t.Errorf("%s was opened:\n%s", address, &log)
		return
	}
	if !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: error %q does not say %q", address, err, cause)
	}
	if shown := err.Error() + log.String(); strings.Contains(shown, secret) {
		t.Errorf("%s: a password is shown in %q", address, shown)
	}
}

func expectDelivery(t *testing.T, address string) {
	t.Helper()
	a, b := join(t, address), join(t, address)
	b.Follow(alice)
	a.Send(alice, brokertest.Deltas("run", 1, 3)...)
	b.Expect(alice, brokertest.Deltas("run", 1, 3)...)
}

// edit returns a URL with changed parameters.
func edit(t *testing.T, address string, change func(url.Values)) string {
	u, err := url.Parse(address)
	must(t, err)
	query := u.Query()
	change(query)
	u.RawQuery = query.Encode()
	return u.String()
}

func TestMalformedURL(t *testing.T) {
	host := start(t, redistest.Start).Addr()
	_, port, _ := strings.Cut(host, ":")
	for address, cause := range map[string]string{
		"":                                        "scheme",
		secret + ":x@HOST":                        "scheme",
		"http://:s3cret@HOST":                     "scheme",
		"redis+ring://:s3cret@HOST":               "scheme",
		"redis://:s3cret/x@HOST":                  "percent-encoded",
		"redis://:s3cret%zz@HOST":                 "percent-encoded",
		"redis://HOST/s3cret@HOST":                "percent-encoded",
		"redis://HOST?s3cret@HOST":                "percent-encoded",
		"redis://HOST#s3cret@HOST":                "percent-encoded",
		"redis://:" + port:                        "malformed",
		"redis://:s3cret@HOST/one":                "database number",
		"redis://:s3cret@HOST?colour=red":         "colour",
		"redis+cluster://HOST?addr=nonsense":      "nonsense",
		"redis+sentinel://:s3cret@HOST":           "master_name",
		"redis://:s3cret@HOST?tls_ca_file=ca.pem": "rediss",
		"rediss://HOST?tls_ca_file=absent.pem":    "no such file",
		"rediss://HOST?tls_ca_file=open_test.go":  "no PEM certificate",
		"rediss://HOST?tls_key_file=absent.pem":   "tls_cert_file",

		"redis+sentinel://HOST?master_name=m&route_randomly=true": "replicas",
		"redis+sentinel://HOST?master_name=m&password=a&s3cret":   "percent-encoded",
	} {
		expectRefusal(t, strings.ReplaceAll(address, "HOST", host), cause)
	}
	if _, err := redis.Open(t.Context(), redis.Config{URL: "redis://" + host, Prefix: "{all}:"}); err == nil || !strings.Contains(err.Error(), "braces") {
		t.Errorf("a prefix with a hash tag gave %v", err)
	}
}

func TestTLSAndACLUser(t *testing.T) {
	inEachTopology(t, func(t *testing.T, s setUp) {
		expectDelivery(t, s.URL())
		expectRefusal(t, strings.ReplaceAll(s.URL(), secret, secret+"-wrong"), "WRONGPASS")
		expectRefusal(t, edit(t, s.URL(), func(q url.Values) { q.Del("tls_ca_file") }), "unknown authority")
	}, redistest.WithTLS(), redistest.WithPassword("larkpal", secret+"@/?#&%"))
}

func TestPassword(t *testing.T) {
	s := start(t, redistest.Start, redistest.WithPassword("", secret))
	expectDelivery(t, s.URL())
	expectRefusal(t, "redis://"+s.Addr(), "NOAUTH")
	expectRefusal(t, "redis://:wrong-"+secret+"@"+s.Addr(), "WRONGPASS")
	expectRefusal(t, s.URL()+"/99", "out of range")
}

func TestLeastPrivilege(t *testing.T) {
	s := start(t, redistest.Start)
	rules := "ACL SETUSER node on >" + secret + " ~test:* &test:* +ping +select +eval +evalsha +time +exists +expire " +
		"+spublish +ssubscribe +sunsubscribe +xadd +xtrim +xrange +hset +hdel +hgetall +zadd +zrem +zscore +zrange +zremrangebyscore"
	var words []any
	for word := range strings.FieldsSeq(rules) {
		words = append(words, word)
	}
	do(t, s, words...)
	address := "redis://node:" + secret + "@" + s.Addr() + "/1"
	runContract(t, address)

	do(t, s, "ACL", "SETUSER", "node", "resetchannels")
	expectRefusal(t, address, "NOPERM")
}

func TestClientCertificate(t *testing.T) {
	s := start(t, redistest.Start, redistest.WithTLS())
	do(t, s, "CONFIG", "SET", "tls-auth-clients", "yes")
	for range 20 { // the refusal races with the first command
		expectRefusal(t, s.URL(), "certificate required")
	}
	expectDelivery(t, edit(t, s.URL(), func(q url.Values) {
		q.Set("tls_cert_file", q.Get("tls_ca_file"))
		q.Set("tls_key_file", filepath.Join(filepath.Dir(q.Get("tls_ca_file")), "key.pem"))
	}))
}

func TestWrongTopology(t *testing.T) {
	t.Parallel()
	expectRefusal(t, "redis+cluster://"+start(t, redistest.Start).Addr(), "cluster support disabled")
	for _, s := range start(t, redistest.StartCluster).Servers() {
		expectRefusal(t, s.URL(), "+cluster")
	}
	sentinel := start(t, redistest.StartSentinel).URL()
	expectRefusal(t, edit(t, sentinel, func(q url.Values) { q.Set("master_name", "other") }), "master_name")
	expectRefusal(t, strings.Replace(edit(t, sentinel, func(q url.Values) { clear(q) }), "+sentinel", "", 1), "+sentinel")
}

func TestServerWithoutShardedPubSub(t *testing.T) {
	expectRefusal(t, start(t, redistest.Start, redistest.WithConfig(`rename-command SPUBLISH ""`)).URL(), "7.0")
}

func TestUnreachableAtStart(t *testing.T) {
	s := start(t, redistest.Start)
	s.Crash()
	for _, address := range []string{s.URL(), "redis+cluster://" + s.Addr(), "redis+sentinel://" + s.Addr() + "?master_name=m"} {
		if n := join(t, address); n.log.Count("level=WARN") != 1 || n.metric("up", "") != 0 {
			t.Errorf("%s is not reported as down:\n%s", address, n.log)
		}
	}
}

func TestDatabasesDoNotHearEachOther(t *testing.T) {
	s := start(t, redistest.Start)
	stranger, a, b := join(t, s.URL()), join(t, s.URL()+"/1"), join(t, s.URL()+"/1")
	b.Follow(alice)
	stranger.Send(alice, brokertest.Marker("other database"))
	must(t, stranger.Close())
	a.Send(alice, brokertest.Marker("same database"))
	b.Expect(alice, brokertest.Marker("same database"))
}
