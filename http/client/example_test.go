package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/larkpal/larkpal/http/client"
	"github.com/larkpal/larkpal/protocol"
)

func Example() {
	ctx := context.Background()
	hub := &client.Client{URL: "http://localhost:3000", Token: os.Getenv("LARKPAL_TOKEN")}
	run, err := hub.Ask(ctx, client.Prompt{Text: "What is 17 × 23?"})
	if err != nil {
		log.Fatal(err)
	}
	defer run.Close()
	for event, err := range run.Events() {
		switch event := event.(type) {
		case client.Text:
			fmt.Print(event)
		case client.Restart:
			fmt.Println("\n(starting again)")
		case client.Approval:
			if event.Status == protocol.ApprovalPending {
				err = hub.Decide(ctx, event.ID, event.Tool == "calculator", nil)
			}
		case client.End:
			fmt.Println("\n" + event.Status)
		}
		if err != nil {
			log.Print(err)
		}
	}
}
