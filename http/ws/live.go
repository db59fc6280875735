package ws

import "github.com/larkpal/larkpal/hub/live"

// watchLive starts or stops the dashboard's frames. Only the socket's reader calls it.
func (so *socket) watchLive(on bool) {
	switch {
	case on && so.stopLive == nil:
		so.stopLive = so.server.Live.Watch(live.Viewer{User: so.caller.User(), Admin: so.caller.IsAdmin()}, so.offer)
	case !on && so.stopLive != nil:
		so.stopLive()
		so.stopLive = nil
	}
}

// offer sends a frame that the next will replace, unless the client has yet to take what came before.
func (so *socket) offer(payload []byte) {
	so.mu.Lock()
	defer so.mu.Unlock()
	if !so.closing && len(so.queue) == 0 {
		so.writeLocked(appendFrame(nil, payload))
	}
}
