package listen

import "strconv"

// Node's own runner gets one more reporter. The others are heard by a module that
// each Node process loads first, since npm finds them before anything on the PATH.
var (
	nodeTest = scripted{name: "node", install: func(k *kit) error { return k.wrap("node.sh", "node") }}
	jest     = scripted{name: "jest", install: installPreload}
	vitest   = scripted{name: "vitest", install: installPreload}
	mocha    = scripted{name: "mocha", install: installPreload}
)

func installPreload(k *kit) error {
	k.prepend("NODE_OPTIONS", "--require "+strconv.Quote(k.inside("node/preload.cjs")), " ")
	return k.copy("node")
}
