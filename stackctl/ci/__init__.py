"""The logic of the CI workflows. Only `api`, `runner` and their users are specific to GitHub."""
