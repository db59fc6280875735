// Package hub carries events from the runs that make them to every subscriber
// of their user, in order and without holes.
//
// A run's owner writes to a [Stream], which numbers events, merges deltas and
// hands the result to this node's subscribers and to the [Broker].
//
// A node keeps a topic for each user who is connected to it: a bounded log and
// the state of the user's unfinished runs. An event enters the log only in its
// turn. One that comes early, or fails to come, is repaired from the broker's
// replay log or else from the [Archive], so a broker may lose anything.
//
// A [Subscription] is a position in that log. Publishers never wait for it. If
// the log moves on without it, or it starts from a cursor that the log does not
// hold, it catches up with snapshots.
package hub
