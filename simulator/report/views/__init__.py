"""The view of each kind of answer. Building one plans and searches nothing."""
