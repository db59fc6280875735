// Package builtin has the builtin tools that need nothing from outside.
package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"time"
	_ "time/tzdata" // for hosts without it

	"github.com/larkpal/larkpal/hub/tool"
	"github.com/larkpal/larkpal/hub/tool/registry"
	"github.com/larkpal/larkpal/protocol"
)

// CurrentTime tells the time.
var CurrentTime = registry.Builtin{DisplayName: "Current time", Tool: tool.Tool{
	Name: "current_time", Description: "Returns the current date and time.",
	Parameters: json.RawMessage(`{"type":"object","properties":{
		"timezone":{"type":"string","maxLength":100,"description":"An IANA name such as Asia/Shanghai. The default is the server's."}}}`),
	Repeatable: true, Call: tool.Typed(now),
}}

type moment struct {
	Time     string `json:"time"`
	Weekday  string `json:"weekday"`
	Timezone string `json:"timezone"`
	Unix     int64  `json:"unix"`
}

func now(_ context.Context, args struct{ Timezone string }) (moment, error) {
	zone, err := time.LoadLocation(cmp.Or(args.Timezone, "Local"))
	if err != nil {
		return moment{}, protocol.Errorf(protocol.CodeInvalid, "timezone must be an IANA name such as Asia/Shanghai").At("arguments.timezone", args.Timezone)
	}
	t := time.Now().In(zone)
	return moment{t.Format(time.RFC3339), t.Weekday().String(), cmp.Or(args.Timezone, t.Format("MST")), t.Unix()}, nil
}
