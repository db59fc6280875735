package secret_test

import (
	"testing"

	"github.com/larkpal/larkpal/hub/tool/secret"
)

type fields map[string]string

func (f fields) MapSecrets(replace secret.Replace) { secret.MapValues("config", f, replace) }

func TestRedactor(t *testing.T) {
	hide := secret.NewRedactor(fields{
		"Authorization": "Basic bWU6bXktcGFzc3dvcmQ=", "KEY": `密/"a b`, "Cookie": "id=cookie-value; lang=en", "DEBUG": "true",
		"DATABASE": "postgres://me:db-password@db/x",
	})
	for text, want := range map[string]string{
		"got Basic bWU6bXktcGFzc3dvcmQ=.":   "got ********.",
		"bWU6bXktcGFzc3dvcmQ= my-password":  "******** ********",
		`{"k":"\u5bc6\/\"a b","true":"\n"}`: `{"k":"********","true":"\n"}`,
		`"{\"k\":\"密/\\\"a b\"}"`:           `"{\"k\":\"********\"}"`,
		"?k=%E5%AF%86%2F%22a+b":             "?k=********",
		"cookie-value, db-password, en":     "********, ********, en",
		"Basic facts are true":              "Basic facts are true",
	} {
		if got := hide.Text(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestIsCredential(t *testing.T) {
	for name, want := range map[string]bool{
		"Authorization": true, "X-Auth": true, "X-API-Key": true, "appkey": true, "access_token": true, "PGPASSWORD": true, "sig": true, "Cookie": true,
		"author": false, "keyword": false, "max_tokens": false, "Content-Type": false, "design": false, "passengers": false,
	} {
		if got := secret.IsCredential(name); got != want {
			t.Errorf("IsCredential(%s) = %v", name, got)
		}
	}
}
