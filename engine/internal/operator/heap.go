package operator

// A Heap gives its least item first. Unlike container/heap it boxes nothing.
type Heap[T any] struct {
	Less  func(a, b T) bool
	Items []T // the least is Items[0]
}

// Push adds an item.
func (h *Heap[T]) Push(item T) {
	h.Items = append(h.Items, item)
	for i := len(h.Items) - 1; i > 0 && h.Less(h.Items[i], h.Items[(i-1)/2]); i = (i - 1) / 2 {
		h.Items[i], h.Items[(i-1)/2] = h.Items[(i-1)/2], h.Items[i]
	}
}

// Pop removes the least item.
func (h *Heap[T]) Pop() T {
	least, last := h.Items[0], len(h.Items)-1
	h.Items[0], h.Items = h.Items[last], h.Items[:last]
	h.Fix()
	return least
}

// Fix restores the order after the first item has grown.
func (h *Heap[T]) Fix() {
	for i, child := 0, 1; child < len(h.Items); i, child = child, 2*child+1 {
		if child+1 < len(h.Items) && h.Less(h.Items[child+1], h.Items[child]) {
			child++
		}
		if !h.Less(h.Items[child], h.Items[i]) {
			return
		}
		h.Items[i], h.Items[child] = h.Items[child], h.Items[i]
	}
}
