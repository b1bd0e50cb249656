"""The MONAI Label app. `main`, `store`, `tasks` and `server` run in its own environment."""
