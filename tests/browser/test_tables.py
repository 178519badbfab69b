from playwright.sync_api import expect


def test_a_replaced_table_is_asked_about_and_its_cells_are_chosen(visit):
    def upload(text):
        file = {"name": "x.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("input[type=file]").set_input_files(file)

    page = visit("tensor?data=upload")
    upload("a,b\n0.5,1\n2,3")
    expect(page.get_by_label("Replace the file")).to_be_attached()
    upload("0,5\n0,25\n70000,75")
    page.get_by_role("link", name="One number").click()
    expect(page.locator("mark")).to_have_text(["0,5", "0,25", "70000,75"])
    expect(page.locator(".finding").first).to_contain_text("1 value overflows")
    page.get_by_role("button", name="Choose cells").click()
    page.get_by_label("Rows", exact=True).fill("1-2")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text(["0,5", "0,25"])
