package httpcall_test

import (
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/httpcall"
)

type headers = map[string]string

var parameters = tool.OutlineOf([]byte(`{"properties":{"a":{},"n":{},"城市":{},"user":{}}}`))

func TestRender(t *testing.T) {
	const site = "https://a.example"
	asJSON, asForm := headers{"Content-Type": "application/json"}, headers{"Content-Type": "application/x-www-form-urlencoded"}
	for _, c := range []struct {
		template  httpcall.Template
		arguments string
		want      httpcall.Request // its zero value is a refusal
	}{
		{httpcall.Template{URL: site + "/天气/{{ 城市 }}?user=me&n={{n}}#top"}, `{"城市":"a/b","user":"you","a":[1,"x y"],"undeclared":1}`,
			httpcall.Request{Method: "GET", URL: site + "/%E5%A4%A9%E6%B0%94/a%2Fb?user=me&a=1&a=x+y", Headers: headers{}}},
		{httpcall.Template{Method: "POST", URL: site + "/{{n}}"}, `{"n":12345678901234567890,"a":"{{key}}"}`,
			httpcall.Request{Method: "POST", URL: site + "/12345678901234567890", Headers: asJSON, Body: `{"a":"{{key}}"}`}},
		{httpcall.Template{Method: "PUT", URL: site, Body: []byte(`{"n":"{{n}}","gone":"{{user}}","in":["{{a}} {{key}}"]}`)}, `{"n":2,"a":"{{key}}"}`,
			httpcall.Request{Method: "PUT", URL: site, Headers: asJSON, Body: `{"in":["{{key}} k"],"n":2}`}},
		{httpcall.Template{Method: "POST", URL: site, Headers: asForm}, `{"a":"x&y"}`,
			httpcall.Request{Method: "POST", URL: site, Headers: asForm, Body: "a=x%26y"}},
		{httpcall.Template{Method: "POST", URL: site, Headers: headers{"content-type": "text/xml"}, Body: []byte(`"<a>{{a}}</a>"`)}, `{"a":"</a>&"}`,
			httpcall.Request{Method: "POST", URL: site, Headers: headers{"content-type": "text/xml"}, Body: "<a>&lt;/a&gt;&amp;</a>"}},
		{httpcall.Template{URL: site, Headers: headers{"Cookie": "a={{a}}", "X-N": "{{n}}"}}, `{"a":"1; admin=1"}`,
			httpcall.Request{Method: "GET", URL: site, Headers: headers{"Cookie": "a=1%3B%20admin=1"}}},
		{httpcall.Template{URL: site, Headers: headers{"X-A": "{{a}}"}}, `{"a":"1\r\nX-B: 2"}`, httpcall.Request{}},
		{httpcall.Template{URL: site + "/x/{{a}}"}, `{"a":"../y"}`, httpcall.Request{}},
		{httpcall.Template{URL: site + "/x/{{a}}"}, `{}`, httpcall.Request{}},
	} {
		arguments, _ := tool.ParseArguments([]byte(c.arguments))
		got, err := c.template.Render(parameters, arguments, headers{"key": "k"})
		if refused := c.want.URL == ""; refused != (err != nil) || !refused && !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s with %s:\ngot  %+v, %v\nwant %+v", c.template.URL, c.arguments, got, err, c.want)
		}
	}
}

func TestAnyArgumentArrivesAsItIs(t *testing.T) {
	template := httpcall.Template{Method: "POST", URL: "https://a.example/茶 x/{{a}}/end?q={{a}}&fixed=1", Body: []byte(`"{\"in\":\"<{{a}}>\",\"bare\":{{a}}}"`)}
	pieces := []string{"/", "?", "#", "&", "=", "%", "%2F", "@", ":", `"`, `\`, "\n", " ", "+", "茶", "{{key}}", "}", "$1", "x."}
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		picked := make([]string, random.IntN(8))
		for i := range picked {
			picked[i] = pieces[random.IntN(len(pieces))]
		}
		value := "v" + strings.Join(picked, "")
		r, err := template.Render(parameters, map[string]any{"a": value}, headers{"key": "k"})
		if err != nil {
			t.Fatalf("%q: %v", value, err)
		}
		address, err := url.Parse(r.URL)
		if err != nil {
			t.Fatalf("%q: %v", value, err)
		}
		var body map[string]string
		steps := strings.Split(address.EscapedPath(), "/")
		inPath, _ := url.PathUnescape(steps[2])
		if address.Host != "a.example" || len(steps) != 4 || inPath != value || !reflect.DeepEqual(address.Query(), url.Values{"q": {value}, "fixed": {"1"}}) ||
			json.Unmarshal([]byte(r.Body), &body) != nil || !reflect.DeepEqual(body, map[string]string{"in": "<" + value + ">", "bare": value}) {
			t.Fatalf("%q became %+v", value, r)
		}
	}
}
