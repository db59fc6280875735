package builtin_test

import (
	"strings"
	"testing"

	"github.com/larkpal/larkpal/hub/tool/builtin"
	"github.com/larkpal/larkpal/protocol"
)

func TestCalculator(t *testing.T) {
	for expression, want := range map[string]string{
		"0.1 + 0.2": "0.3", "2+3*4-10/4": "11.5", "-2^2": "-4", "2^3^2": "512", "2**-2": "0.25", "1/3*3": "1", "2/3": "0.666666666666667",
		"2^64+1": "18446744073709551617", "99999999999*99999999999": "9999999999800000000001", "010+1": "11", "1.5e3": "1500", ".5+1.": "1.5",
		"（３＋４）×２": "14", "7%3": "1", "-7%3": "2", "sqrt(2)^2": "2", "floor(log10(1000))": "3", "PI": "3.14159265358979", "sin(pi)": "0",
		"round(2.675, 2)": "2.68", "round(-2.5)": "-3", "round(1250,-2)": "1300", "ceil(-1.5)": "-1", "max(1, abs(-5), 3)": "5",
		"1.05^360": "42476396.40868", "1.0001^10000": "2.71814592682522", "10^20/3": "33333333333333333333.333",
		"1/0": "", "0^-1": "", "sqrt(-1)": "", "9^9^9^9": "", "1,000": "", "2 3": "", "(1": "", "": "", "50%": "", "log(2)": "", "x+1": "", "tan(pi/2)": "",
		strings.Repeat("1e999*", 300) + "1": "",
	} {
		got, err := builtin.Calculator.Call(t.Context(), protocol.Marshal(map[string]string{"expression": expression}))
		if want == "" && err == nil || want != "" && got != `{"result":`+want+`}` {
			t.Errorf("%.40s: got %.80s, %v; want %q", expression, got, err, want)
		}
	}
}
