package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/larkpal/larkpal/adapters/mcp/mcptest"
	"github.com/larkpal/larkpal/http/chattest"
	"github.com/larkpal/larkpal/http/servertest"
)

func TestNoMCPServerOutlivesTheHub(t *testing.T) {
	t.Parallel()
	for name, bwrap := range map[string]string{"in the sandbox": "bwrap", "without one": "/none"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			everything := mcptest.Start(t, "stdio")
			p := newProcess(t, "LARKPAL_API_SECRET="+servertest.Secret, "LARKPAL_CC_BWRAP_PATH="+bwrap, "PATH="+os.Getenv("PATH")).serve()
			admin := (&servertest.Node{T: t, URL: p.url}).Admin("default")
			server := chattest.Object{"name": "everything", "transport": "stdio", "config": everything.Config}
			id := admin.Do("POST", "/api/v1/mcp-servers", server).WantData(`{"status":"connected"}`).ID()
			// Its timer keeps the server alive after its input has ended.
			admin.Do("POST", "/api/v1/mcp-servers/"+id+"/tools/toggle-simulated-logging/invoke", nil).Want(200)
			if len(everything.Processes()) == 0 {
				t.Fatal("the server has no process")
			}
			p.signalAndWait(syscall.SIGKILL)
			everything.AwaitNoProcess()
		})
	}
}
