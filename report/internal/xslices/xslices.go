// Package xslices has the slice functions that package slices lacks. None modifies its argument.
package xslices

import (
	"slices"
)

// Map returns f of each item.
func Map[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// Filter returns a new slice of the items for which keep is true.
func Filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// GroupBy groups items by key. Groups, and the items in each, keep their order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	indexes := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := indexes[k]; !seen {
			indexes[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[indexes[k]] = append(groups[indexes[k]], item)
	}
	return groups
}

// Distinct returns the keys of items without duplicates, in order of first appearance.
func Distinct[T any, K comparable](items []T, key func(T) K) []K {
	return Map(GroupBy(items, key), func(group []T) K { return key(group[0]) })
}

// Unique returns items without duplicates, in order of first appearance.
func Unique[T comparable](items []T) []T { return Distinct(items, func(item T) T { return item }) }

// FilterOrAll returns the items for which keep is true, or all items if there is none.
func FilterOrAll[T any](items []T, keep func(T) bool) []T {
	if slices.ContainsFunc(items, keep) {
		return Filter(items, keep)
	}
	return items
}
