"""A question goes in, and a record with its finding comes out. Nothing here needs Streamlit."""
