// Package protocol holds LarkPal's one event model and its wire encodings.
//
// A [Run] is one prompt and its answer. What happens during a run is a numbered
// sequence of [Event] values, and a [Fold] turns that sequence back into the
// Run. A [Dialect] writes events as clients read them. The JSON tags on Run and
// Event are the form that databases and brokers hold, not a client's.
package protocol
