"""The body of each page: its controls, then a study, then views. floatviz.sitemap lists them."""
