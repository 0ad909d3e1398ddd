"""The simulated team's CODEOWNERS."""

CODEOWNERS = """\
# Simulated.
*                          @storefront/platform
/tests/test_cart.py        @storefront/checkout
/tests/test_coupon.py      @storefront/checkout
/tests/test_discounts.py   @storefront/checkout
/tests/test_gateway.py     @storefront/checkout
/tests/test_order.py       @storefront/checkout
/tests/test_parcel.py      @storefront/checkout
/tests/test_refund.py      @storefront/checkout
/tests/test_shipping.py    @storefront/checkout
/tests/test_tax.py         @storefront/checkout
/tests/test_pricing.py     @storefront/checkout @storefront/catalog
/tests/test_catalog.py     @storefront/catalog
/tests/test_images.py      @storefront/catalog
/tests/test_product.py     @storefront/catalog
/tests/test_review.py      @storefront/catalog
/tests/test_stock.py       @storefront/catalog
/tests/test_search.py      @storefront/search
/tests/test_customer.py    @storefront/accounts
/tests/test_email.py       @storefront/accounts
/tests/test_onboarding.py  @storefront/accounts
/tests/test_profiles.py    @storefront/accounts
/tests/test_exports.py     @storefront/reporting
/tests/test_invoice.py     @storefront/reporting
/tests/test_reports.py     @storefront/reporting
"""
