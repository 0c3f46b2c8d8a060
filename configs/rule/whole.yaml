# Run all that the policy returns, as its own loop does, however much that is.
_target_: runners.kinds.rules.whole.WholeRule
