// Bench measures LarkPal beside its peer, centrifuge with history and recovery
// on. It prints tables, ratios and a verdict, and fails if a target is missed or
// any reader gets a wrong text. It needs Linux.
//
//	go run . one-node
//	go run . cluster
//	go run . api --scenarios get,paging --servers sqlite,postgres,cluster
//	go run . interfaces --servers sqlite --scenarios resume --cpuprofile /tmp/prof
//	go run . capacity
//	go run . abuse --scenarios slow-headers
//	go run . soak --length 15m
//	go run . one-node --scenarios sockets --servers larkpal --rounds 1 --cpuprofile /tmp/prof
//
// # Method
//
// This is that of one-node, cluster and capacity; docs/performance.md has the others'.
//
// Each trial starts fresh servers by re-executing this binary with an empty
// environment and a scratch home, and loads them over loopback. A round tries
// every server of a scenario once, starting with a different one each time.
// Figures are medians over the rounds, and ratios are ratios of medians.
//
// LarkPal is the whole server, with authentication and storage. Centrifuge
// checks a JWT, subscribes each connection to its user's channel, and publishes
// one small JSON object per token. "Tuned" batches writes for as long as LarkPal
// merges deltas, and turns on the options that save memory per connection.
//
// Each conversation has a user of its own and a seeded script of short tokens.
// One generator serves both sides: a goroutine per conversation on a fixed
// schedule, with phases spread evenly. It begins when all readers are connected
// and all prompts accepted. The window opens after a warm-up, and closes before
// any answer ends.
//
//   - CPU is user and system time in the window, from the kernel's nanosecond
//     clock of each process, divided by the tokens produced in the window. It
//     includes the generator. A cluster counts both nodes, Redis, and PostgreSQL
//     with all its children. The load generator is shown, and a model server is
//     not; neither is counted.
//   - Delay is taken for each token of the window at each reader. The generator
//     notes when it produced the token, and the reader when it read the message
//     with the token's last byte, so nothing extra travels and merging hides nothing.
//   - Memory is the growth of the resident set, and of Go's heap and stacks, from
//     one idle connection to all of them, each of a different user. Both readings
//     follow two collections and [runtime/debug.FreeOSMemory]. The kernel's socket
//     memory is not included.
//   - An idle node serves one user who gets no tokens. Its cost is its CPU in the
//     window less its CPU over the same length of time at rest.
//
// Every reader compares each delta with the script as it arrives, and must have
// the whole of it when the answer ends.
package main
