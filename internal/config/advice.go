package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// advice points from an unknown key to the valid one that was probably meant.
func (k keys) advice(name string) string {
	name = strings.ToLower(plainKeyPattern.FindString(name))
	distance := func(key string) int { return levenshtein.ComputeDistance(name, key) }
	nearest := slices.MinFunc(k.valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > 1 {
		for _, other := range k.neighbours() {
			if slices.Contains(other.valid, name) {
				return "the nearest valid key is " + other.prefix + name + ", so check its place and indentation"
			}
		}
	}
	return "the nearest valid key is " + k.prefix + nearest + " (valid here: " + strings.Join(k.valid, ", ") + ")"
}

// neighbours are the mappings from which a key may have strayed into k, the likeliest first. Routes and transfers
// have many namesakes, such as failed and status, and advice that led from the one to the other would mislead.
func (k keys) neighbours() []keys {
	var others []keys
	switch {
	case k.prefix == "":
		others = slices.Concat(pipelineKeys, []keys{feedKeys, outboxKeys})
	case slices.ContainsFunc(routeKeys, k.related):
		others = slices.DeleteFunc(slices.Clone(routeKeys), func(other keys) bool { return !k.related(other) })
		others = append(others, rootKeys, kafkaKeys, keys{prefix: sourceKeys.prefix, valid: []string{"dsn"}})
	default:
		others = slices.Clone(pipelineKeys)
	}
	slices.SortStableFunc(others, func(a, b keys) int { return k.sharedDepth(b) - k.sharedDepth(a) })
	// A key of tls belongs to the section that it stands in, if that has one.
	return slices.Insert(others, 0, k.ownTLS())
}

func (k keys) related(other keys) bool { return k.sharedDepth(other) > 0 }

// sharedDepth counts the mappings, below the root, that both are in.
func (k keys) sharedDepth(other keys) (depth int) {
	ours, theirs := strings.Split(k.prefix, "."), strings.Split(other.prefix, ".")
	for depth < min(len(ours), len(theirs))-1 && ours[depth] == theirs[depth] {
		depth++
	}
	return depth
}

func (k keys) ownTLS() keys {
	if !slices.Contains(k.valid, "tls") {
		return keys{}
	}
	return tlsKeys(strings.TrimSuffix(k.prefix, "."))
}
