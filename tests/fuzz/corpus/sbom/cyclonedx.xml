<?xml version="1.0" encoding="UTF-8"?>
<bom xmlns="http://cyclonedx.org/schema/bom/1.6" xmlns:x="urn:example" version="1">
  <metadata>
    <tools><tool><name>example</name></tool></tools>
    <component type="container" bom-ref="image"><name>app</name></component>
  </metadata>
  <components>
    <component type="library" bom-ref="a">
      <supplier><name>R &amp; D</name><contact><email>rd@example.com</email></contact></supplier>
      <name>outer</name>
      <version>1.0</version>
      <hashes><hash alg="SHA-1">da39a3ee5e6b4b0d3255bfef95601890afd80709</hash></hashes>
      <licenses><license><name>Apache License 2.0</name></license></licenses>
      <purl><![CDATA[pkg:pypi/outer@1.0]]></purl>
      <pedigree><ancestors><component type="library"><name>old</name></component></ancestors></pedigree>
      <properties><property name="imgbuild:size">10</property></properties>
      <components>
        <component type="library" bom-ref="b">
          <name>inner</name>
          <licenses><expression>MIT OR ISC</expression></licenses>
          <purl>pkg:npm/inner@2.0.0</purl>
        </component>
      </components>
      <x:name>an extension</x:name>
    </component>
  </components>
  <dependencies>
    <dependency ref="image"><dependency ref="a"><dependency ref="b"/></dependency></dependency>
  </dependencies>
</bom>
