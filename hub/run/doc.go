// Package run looks after runs from prompt to end: it queues them, gives each
// to a [Runtime] on one node, checkpoints them, cancels them, and ends those
// whose node has died.
//
// Every step is stored first and published second, so the [Store] alone decides
// who owns a run and how it ended.
package run
