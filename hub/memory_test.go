package hub_test

import (
	"testing"

	"github.com/larkpal/larkpal/hub"
	"github.com/larkpal/larkpal/hub/brokertest"
)

func TestMemoryKeepsTheBrokerContract(t *testing.T) {
	brokertest.Run(t, func(*testing.T) func() hub.Broker { return new(hub.Memory).Broker })
}
