"""Drawing an index from each row of weights or logits, written once for both targets."""
