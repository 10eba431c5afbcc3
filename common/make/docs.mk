# The book's text and its site.
.PHONY: refresh

refresh: ## Bring the listings and figures in the text up to date
	@python3 common/book/refresh.py
